// Word expansion. A word becomes pieces that remember how they were quoted, and those are then split and matched.
import type { ArrayValue, Word, WordPart } from "unbash";
import { HOME } from "../../common/linux.js";
import { ansiText } from "../commands/format.js";
import { Failure, refuse } from "../process/process.js";
import { rejoin } from "../process/text.js";
import { calculate, sealKey } from "./arithmetic.js";
import { expandBraces } from "./braces.js";
import { expandGlob, hasWildcards } from "./glob.js";
import { expandParameter } from "./parameters.js";
import { parseAssignment, parseDocument, parseScript, parseWord, partsOf } from "./parse.js";
import { substituteFile } from "./process-substitution.js";
import type { Shell } from "./shell.js";
import { type Item, type Reference, splitReference } from "./variables.js";

/** `count[$word]`, outside `${…}`. */
const EXPANDED_ELEMENT = /(?<![\w$#!{])(\w+)\[(?=[^\]]*\$)((?:[^[\]]|\[[^\]]*\])*)\]/g;

export interface Piece {
  text: string;
  /** Only what is "expanded" is split. A "gap" parts the elements of "$@", and "nothing" is one that has none. */
  kind: "quoted" | "plain" | "expanded" | "gap" | "nothing";
}

export interface Mode {
  /** Inside quotes: finds the escapes that count there. */
  escapes?: RegExp;
  splits?: boolean;
  /** In the word of `${a:-word}`, even plain text is split. */
  isOperand?: boolean;
  /** A tilde counts after a colon too. */
  isAssignment?: boolean;
}

const IN_QUOTES = /\\(?:\n|([$`"\\]))/g;
const IN_DOCUMENT = /\\(?:\n|([$`\\]))/g;
const PLAIN_WORD = /^[^$`"'\\~*?[{(<>]+$/;

const textOf = (pieces: Piece[]) => rejoin(pieces.map(({ text }) => text).join(""));
const patternOf = (pieces: Piece[], special = /[^\w/\x80-\uffff]/g, mark = "\\") =>
  pieces.map(({ text, kind }) => (kind === "quoted" ? text.replace(special, `${mark}$&`) : text)).join("");
export const classOf = (characters: string): string => `[${characters.replace(/[\\\]^-]/g, "\\$&")}]`;

export class Expander {
  readonly #shell: Shell;
  readonly #documents = new Map<string, readonly WordPart[]>();

  constructor(shell: Shell) {
    this.#shell = shell;
  }

  get separators(): string {
    return this.#shell.variables.get("IFS") ?? " \t\n";
  }

  /** Every expansion, as for the arguments of a command. */
  async fields(words: readonly Word[]): Promise<string[]> {
    const fields: string[] = [];
    for (const word of words) {
      const hasBraces = word.text.includes("{") && this.#shell.options.has("braceexpand");
      for (const text of hasBraces ? expandBraces(partsOf(word)) : [word.text]) {
        if (PLAIN_WORD.test(text)) fields.push(text);
        else if (text) {
          const mode = { splits: true, isAssignment: /^\w+=/.test(text) };
          for (const field of this.#split(await this.pieces(text === word.text ? word : parseWord(text), mode)))
            for (const path of this.#paths(field)) fields.push(path);
        }
      }
    }
    return fields;
  }

  /** With no splitting and no matching. */
  async text(word: Word, mode: Mode = {}): Promise<string> {
    return textOf(await this.pieces(word, mode));
  }

  /** What was quoted gets a backslash. */
  async pattern(word: Word): Promise<string> {
    return this.#shell.characters(patternOf(await this.pieces(word, {})));
  }

  /** The same for `=~`, but not between brackets, where a backslash would be a member. */
  async regex(word: Word): Promise<string> {
    const marked = patternOf(await this.pieces(word, {}), /[$()*+.?[\\^{|]/g, "\0");
    return marked.replace(/\0.|\[\^?\]?(?:\[:\w+:\]|[^\]])*\]/gs, (token) =>
      token.replaceAll("\0", token.startsWith("[") ? "" : "\\"),
    );
  }

  async document(parts: readonly WordPart[]): Promise<string> {
    return textOf(await this.#expand(parts, { escapes: IN_DOCUMENT }));
  }

  /** Text that is expanded as if it stood in double quotes, which it may have of its own. */
  async again(text: string): Promise<string> {
    if (!/[$`"\\]/.test(text)) return text;
    const unquoted = (part: WordPart) =>
      part.type === "Literal" ? { ...part, text: part.text.replaceAll('"', "") } : part;
    const parts = this.#documents.get(text) ?? parseDocument(text).map(unquoted);
    this.#documents.set(text, parts);
    return (await this.document(parts)).slice(0, -1);
  }

  async arithmetic(source: string): Promise<bigint> {
    const { variables } = this.#shell;
    let text = source;
    for (const [element, name = "", index = ""] of source.includes("[") ? source.matchAll(EXPANDED_ELEMENT) : []) {
      if (!variables.find(variables.resolve({ name }).name)?.flags.includes("A")) continue;
      const key = sealKey(await this.again(index));
      text = text.replace(EXPANDED_ELEMENT, (found) => (found === element ? `${name}[${key}]` : found));
    }
    return calculate(await this.again(text), variables);
  }

  /** For a builtin that is given a name, which may have an index. */
  async reference(text: string): Promise<Reference> {
    const reference = splitReference(text);
    if (!reference) throw new Failure(`\`${text}': not a valid identifier`);
    const word =
      /[$`"'\\]/.test(text) && !parseScript(`${text}=`).error ? parseAssignment(`${text}=`)?.index : undefined;
    return word ? { name: reference.name, index: await this.text(word) } : reference;
  }

  async items({ elements }: ArrayValue): Promise<Item[]> {
    const items: Item[] = [];
    for (const word of elements) {
      const keyed = /^\[.*\]\+?=/s.test(word.text) ? parseAssignment(`_${word.text}`) : undefined;
      if (keyed?.index && keyed.value.type === "Word") {
        if (keyed.value.parts?.some(({ type }) => type === "BraceExpansion"))
          refuse("braces in an element with an index");
        const index = await this.text(keyed.index);
        items.push({ index, appends: keyed.append, value: await this.text(keyed.value, { isAssignment: true }) });
      } else for (const value of await this.fields([word])) items.push({ value });
    }
    return items;
  }

  pieces(word: Word, mode: Mode): Promise<Piece[]> {
    return this.#expand(partsOf(word), mode);
  }

  async #expand(parts: readonly WordPart[], mode: Mode): Promise<Piece[]> {
    const pieces: Piece[][] = [];
    for (const [at, part] of parts.entries()) {
      if (part.type === "Literal" && /(?<!\\)\$\\\n/.test(part.text)) refuse("a line that is continued after a $");
      if (part.type !== "Literal") pieces.push(await this.#part(part, mode));
      else if (mode.escapes) pieces.push([{ text: part.text.replace(mode.escapes, "$1"), kind: "quoted" }]);
      else pieces.push(this.#unquoted(part.text, mode, at === 0, at === parts.length - 1));
    }
    return pieces.length === 1 ? (pieces[0] as Piece[]) : pieces.flat();
  }

  #unquoted(source: string, { isAssignment, isOperand, splits }: Mode, isFirst: boolean, isLast: boolean): Piece[] {
    const pieces: Piece[] = [];
    for (const { 0: text, index } of source.matchAll(/\\.|~[^/:\\]*|[^\\~]+|\\/gs)) {
      const [before, after] = [source.slice(0, index), source[index + text.length]];
      const opens =
        (isFirst && (index === 0 || (isAssignment && splits && /^\w+=$/.test(before)))) ||
        (isAssignment && before.endsWith(":"));
      const folder = text.startsWith("~") && opens && (after ? after !== "\\" : isLast) ? this.#tilde(text) : undefined;
      if (folder !== undefined) pieces.push({ text: folder, kind: "quoted" });
      else if (!text.startsWith("\\")) pieces.push({ text, kind: isOperand ? "expanded" : "plain" });
      else if (text !== "\\\n") pieces.push({ text: text[1] ?? text, kind: "quoted" });
    }
    return pieces;
  }

  #tilde(text: string): string | undefined {
    const { variables } = this.#shell;
    if (text === "~") return variables.get("HOME") ?? HOME;
    if (text === "~+" || text === "~-") return variables.get(text === "~+" ? "PWD" : "OLDPWD");
    return { "~agent": HOME, "~root": "/root" }[text];
  }

  async #part(part: WordPart, mode: Mode): Promise<Piece[]> {
    const shell = this.#shell;
    const result = (text: string): Piece[] => [{ text, kind: mode.escapes ? "quoted" : "expanded" }];
    switch (part.type) {
      case "SingleQuoted":
        return [{ text: mode.escapes ? await this.again(part.text) : part.text.slice(1, -1), kind: "quoted" }];
      case "AnsiCQuoted":
        return [{ text: ansiText(part.text.slice(2, -1)), kind: "quoted" }];
      case "DoubleQuoted":
      case "LocaleString": {
        const pieces = await this.#expand(part.parts, { splits: mode.splits, escapes: IN_QUOTES });
        const isNothing = pieces.some(({ kind }) => kind === "nothing") && pieces.every(({ text }) => text === "");
        return isNothing ? [{ text: "", kind: "nothing" }] : [{ text: "", kind: "quoted" }, ...pieces];
      }
      case "SimpleExpansion":
        return expandParameter(shell, { text: part.text, parameter: part.text.slice(1) }, mode);
      case "ParameterExpansion":
        return expandParameter(shell, part, mode);
      case "ArithmeticExpansion":
        return result(String(await this.arithmetic(part.text.replace(/^\$\(\((.*)\)\)$|^\$\[(.*)\]$/s, "$1$2"))));
      case "CommandExpansion":
        if (part.text.startsWith("${") || !part.script) throw new Failure(`${part.text}: bad substitution`);
        return result(await shell.substitute(part.script));
      case "ProcessSubstitution":
        return [{ text: await substituteFile(shell, part), kind: "quoted" }];
      default:
        return [{ text: part.text, kind: "plain" }];
    }
  }

  #split(pieces: Piece[]): Piece[][] {
    const separator =
      pieces.some(({ kind }) => kind === "expanded") && new RegExp(`(${classOf(this.separators)})`, "u");
    const fields: Piece[][] = [];
    let field: Piece[] | undefined;
    let followsBlank = false;
    const add = (piece: Piece) => {
      if (!field) fields.push([]);
      field = fields.at(-1);
      field?.push(piece);
    };
    for (const piece of pieces) {
      if (piece.kind === "gap") field = undefined;
      else if (piece.kind === "quoted" || piece.kind === "plain") add(piece);
      else if (separator)
        for (const [index, text] of piece.text.split(separator).entries()) {
          if (index % 2 === 0) {
            if (text) add({ text, kind: "plain" });
            continue;
          }
          // Blanks and one other separator among them count as one.
          const isBlank = " \t\n".includes(text);
          if (!isBlank && !field && !followsBlank) fields.push([]);
          followsBlank = isBlank && (followsBlank || field !== undefined);
          field = undefined;
        }
    }
    return fields;
  }

  #paths(field: Piece[]): string[] {
    const { options } = this.#shell;
    const mayMatch = !options.has("noglob") && field.some(({ kind, text }) => kind === "plain" && /[*?[(]/.test(text));
    if (!mayMatch || !hasWildcards(patternOf(field))) return [textOf(field)];
    const paths = expandGlob(this.#shell, patternOf(field));
    if (paths.length === 0 && options.has("failglob")) throw new Failure(`no match: ${textOf(field)}`);
    return paths.length > 0 || options.has("nullglob") ? paths : [textOf(field)];
  }
}
