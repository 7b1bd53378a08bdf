import { byLineFeeds, compile, compileLongest, escapeText, translate } from "../commands/patterns.js";
import { Failure, Unsupported } from "../process/process.js";
import { rawByte, rejoin } from "../process/text.js";

/** A pattern that is undefined stands for the last one that was used. */
export type Address =
  | { kind: "line"; line: number; step?: number }
  | { kind: "last" }
  | { kind: "offset"; lines: number }
  | { kind: "pattern"; pattern: RegExp | undefined };

export interface Instruction {
  name: string;
  first?: Address;
  last?: Address;
  negated: boolean;
  /** The text, label, file name or number that follows the command, or the replacement of `s` and `y`. */
  text: string;
  pattern?: RegExp;
  /** What `y` replaces, or the flags of `s`. */
  detail?: string;
  /** Where a jump leads, or where a block ends. */
  target?: number;
}

const CONTROLS: Record<string, string> = { a: "\x07", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** Escapes such as \t and \x41. Every other one goes to `other`. */
export function expandControls(
  text: string,
  wrap: (character: string) => string,
  other: (sequence: string) => string,
): string {
  return text.replace(
    /\\(?:x([\da-fA-F]{1,2})|o([0-7]{1,3})|d(\d{1,3})|(.))/gs,
    (sequence, hex?: string, octal?: string, decimal?: string, letter?: string) => {
      if (letter === "c") throw new Unsupported("the escape \\c");
      if (letter !== undefined) return CONTROLS[letter] ? wrap(CONTROLS[letter]) : other(sequence);
      return wrap(rawByte(Number.parseInt(hex ?? octal ?? decimal ?? "", hex ? 16 : octal ? 8 : 10)));
    },
  );
}

const plainText = (text: string) => expandControls(text, String, (sequence) => sequence.slice(1));

export class ScriptParser {
  readonly #script: string;
  readonly #isExtended: boolean;
  readonly #characters: (text: string) => string;
  #at = 0;

  constructor(script: string, isExtended: boolean, characters: (text: string) => string) {
    this.#script = characters(script);
    this.#characters = characters;
    this.#isExtended = isExtended;
  }

  parse(): Instruction[] {
    const program: Instruction[] = [];
    const open: Instruction[] = [];
    for (this.#take(/(?:[\s;]|#.*)*/y); this.#at < this.#script.length; this.#take(/(?:[\s;]|#.*)*/y)) {
      const instruction = this.#instruction();
      program.push(instruction);
      if (instruction.name === "{") open.push(instruction);
      else if (instruction.name === "}") (open.pop() ?? this.#fail("unexpected `}'")).target = program.length;
      else if (instruction.name !== ":" && !this.#take(/[ \t]*(?=[;\n}#]|$)/y))
        this.#fail("extra characters after command");
    }
    if (open.length > 0) this.#fail("unmatched `{'");
    for (const jump of program.filter(({ name }) => "btT".includes(name))) {
      jump.target = jump.text
        ? program.findIndex(({ name, text }) => name === ":" && text === jump.text)
        : program.length;
      if (jump.target < 0) throw new Failure(`can't find label for jump to \`${jump.text}'`);
    }
    return program;
  }

  #fail(message: string): never {
    throw new Failure(`-e expression #1, char ${this.#at}: ${message}`);
  }

  #take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#script) ?? undefined;
    this.#at += match?.[0].length ?? 0;
    return match;
  }

  #instruction(): Instruction {
    const first = this.#address();
    const last = first && this.#take(/\s*,\s*/y) ? (this.#address() ?? this.#fail("unexpected `,'")) : undefined;
    if (first?.kind === "line" && first.line === 0 && !first.step && last?.kind !== "pattern")
      this.#fail("invalid usage of line address 0");
    const [, negation, name = ""] = this.#take(/[ \t]*(!*)[ \t]*(.)/sy) ?? this.#fail("missing command");
    const instruction = { name, first, last, negated: Boolean(negation), text: "" };
    const following = (pattern: RegExp) => ({ ...instruction, text: this.#take(pattern)?.[1] ?? "" });
    if ("{}=dDgGhHlnNpPxzF".includes(name)) return instruction;
    if (":btT".includes(name)) return following(/[ \t]*([^\s;}]*)/y);
    if ("qQ".includes(name) && last) this.#fail("command only uses one address");
    if ("qQ".includes(name)) return following(/[ \t]*(\d*)/y);
    if ("rw".includes(name)) return following(/[ \t]*(.*)/y);
    if ("aic".includes(name)) {
      const { text } = following(/[ \t]*(?:\\\n|\\(?=.)|\\$)?((?:\\.?|[^\\\n])*)/sy);
      if (!text && this.#at >= this.#script.length && !this.#script.endsWith("\\"))
        this.#fail("expected \\ after `a', `c' or `i'");
      return {
        ...instruction,
        text: text || this.#at < this.#script.length ? `${plainText(text.replace(/(\\.)|\\$/gs, "$1"))}\n` : "",
      };
    }
    if (/[eRWv]/.test(name)) throw new Unsupported(`the command ${name}`);
    if (name !== "s" && name !== "y") this.#fail(`unknown command: \`${name}'`);

    const delimiter = this.#take(/./y)?.[0] ?? "/";
    const [from, to] = [this.#delimited(delimiter, name, name === "s"), this.#delimited(delimiter, name, false)];
    if (name === "y" && [...plainText(from)].length !== [...plainText(to)].length)
      this.#fail("strings for `y' command are different lengths");
    if (name === "y") return { ...instruction, detail: plainText(from), text: plainText(to) };
    const [flags = ""] = this.#take(/[gpiImM\d]*/y) ?? [];
    if (this.#take(/[we]/y)) throw new Unsupported("the flags w and e");
    if (!this.#take(/[ \t]*(?=[;\n}#]|$)/y)) this.#fail("unknown option to `s'");
    const pattern = this.#pattern(from, flags);
    const groups = pattern ? (compile(`|${pattern.source}`).exec("")?.length ?? 0) : 10;
    const missing = to.match(/\\./gs)?.find((piece) => Number(piece[1]) >= groups);
    if (missing) this.#fail(`invalid reference ${missing} on \`s' command's RHS`);
    if (/\d\D+\d|^\D*0|(.).*\1/.test(flags.replace(/[im]|(?<=\d)\d/gi, ""))) this.#fail("bad options to `s'");
    return { ...instruction, pattern, text: to, detail: flags };
  }

  #address(): Address | undefined {
    if (this.#take(/~/y)) throw new Unsupported("the address ~N");
    const number = this.#take(/(\+?)(\d+)(?:~(\d+))?/y);
    if (number?.[1]) return { kind: "offset", lines: Number(number[2]) };
    if (number) return { kind: "line", line: Number(number[2]), step: Number(number[3]) || undefined };
    if (this.#take(/\$/y)) return { kind: "last" };
    const delimiter = this.#take(/\/|\\./y)?.[0].at(-1);
    if (!delimiter) return undefined;
    const source = this.#delimited(delimiter, "address", true);
    return { kind: "pattern", pattern: this.#pattern(source, this.#take(/[IM]*/y)?.[0] ?? "") };
  }

  #delimited(delimiter: string, command: string, isPattern: boolean): string {
    const mark = escapeText(delimiter);
    const bracket = isPattern ? String.raw`\[\^?\]?(?:\[:\w+:\]|[^\]\n])*\]|` : "";
    const body = this.#take(
      new RegExp(String.raw`((?:${bracket}\\.|[^\\\n${mark}${isPattern ? "[" : ""}])*)${mark}`, "sy"),
    )?.[1];
    if (body === undefined) this.#fail(`unterminated \`${command}' command`);
    // Between brackets, a backslash is one of the members.
    return body.replace(new RegExp(`${bracket}\\\\.`, "gs"), (sequence) =>
      sequence === `\\${delimiter}` && delimiter !== "&" ? delimiter : sequence,
    );
  }

  #pattern(text: string, flags: string): RegExp | undefined {
    if (text === "") return undefined;
    if (/\\(x5e|o136|d0?94)/i.test(text)) throw new Unsupported("a ^ that is given by its number");
    const literal = expandControls(
      text,
      (character) => (/[$*.[\\^]/.test(character) ? `\\${character}` : character),
      String,
    );
    // Bytes such as \xef\xbb\xbf make a character. One that is left over could match inside another.
    if (this.#characters === rejoin && /\p{Cs}/u.test(rejoin(literal)))
      throw new Unsupported("a part of a character in a pattern");
    const source = translate(this.#characters(literal), this.#isExtended ? "extended" : "basic", true);
    return compileLongest(/m/i.test(flags) ? byLineFeeds(source, "^$.") : source, /i/i.test(flags) ? "gi" : "g");
  }
}
