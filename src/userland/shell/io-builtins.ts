import { echoText, printfText } from "../commands/format.js";
import { readText, reasonOf } from "../process/files.js";
import type { Input } from "../process/input.js";
import { unlessAborted } from "../process/jobs.js";
import { type Options, parseOptions } from "../process/options.js";
import { Failure, refuse } from "../process/process.js";
import { decode, encode, rejoin } from "../process/text.js";
import type { Builtin } from "./builtins.js";
import { classOf } from "./expand.js";
import type { Shell } from "./shell.js";

export const print = async (shell: Shell, text: string): Promise<number> => {
  try {
    await shell.descriptors.output(1).write(text);
    return 0;
  } catch (error) {
    throw (error as { code?: string }).code ? new Failure(`write error: ${reasonOf(error)}`) : error;
  }
};

async function store(shell: Shell, target: string, value: string): Promise<void> {
  const { name, index } = await shell.words.reference(target);
  shell.variables.set(name, rejoin(value), index);
}

const printf: Builtin = async (shell, args) => {
  const [variable, ...rest] = args[0] === "-v" ? args.slice(1) : [undefined, ...args];
  const { text, errors } = printfText(rest as string[], shell.variables.get("TZ"));
  for (const error of errors) shell.warn(`printf: ${error}`);
  if (variable === undefined) await print(shell, text);
  else if (await shell.attempt(() => store(shell, variable, text.replace(/\0.*/s, "")).then(() => 0))) return 2;
  return Number(errors.length > 0);
};

function inputOf(shell: Shell, options: Options): Input {
  const negative = options.given.find(({ name, value }) => "nNOsut".includes(name) && /^-|[^\d.]/.test(value));
  if (negative) throw new Failure(`${negative.value}: invalid number`);
  const input = shell.descriptors.get(options.number("u") ?? 0)?.input;
  if (!input) throw new Failure("read error: Bad file descriptor");
  return input;
}

/** Takes no more from the descriptor than it needs. */
const read: Builtin = async (shell, args) => {
  const options = parseOptions(args, "+ r s e d= n= N= a= p= u= t= i=");
  const input = inputOf(shell, options);
  const end = options.has("N") ? undefined : (options.get("d") ?? "\n").charAt(0) || "\0";
  const count = options.number("N") ?? options.number("n") ?? Number.POSITIVE_INFINITY;
  const seconds = Number(options.get("t"));
  if (seconds === 0) return input.kind === "pipe" ? refuse("-t 0 on a pipe") : 0;
  const stop =
    seconds > 0 ? AbortSignal.any([shell.signal, AbortSignal.timeout(Math.ceil(seconds * 1000))]) : shell.signal;

  // In the mask, an escaped character is one that parts no fields.
  let [text, mask, taken, exitCode, isEscaped] = ["", "", 0, 0, false];
  const escapes = !options.has("r");
  for (let isDone = count === 0; !isDone; ) {
    const bytes = await unlessAborted(stop, input.readThrough(end?.charCodeAt(0) ?? 10));
    exitCode = !bytes ? 142 : Number(bytes.length === 0);
    if (!bytes?.length) break;
    const chunk = shell.characters(decode(bytes));
    let used = 0;
    for (const character of chunk) {
      used += character.length;
      isDone = character === end && !isEscaped;
      const opensEscape: boolean = escapes && character === "\\" && !isEscaped;
      if (!isDone && !opensEscape && character !== "\0" && !(isEscaped && character === "\n")) {
        text += character;
        mask += isEscaped ? "\0".repeat(character.length) : character;
        isDone = ++taken >= count;
      }
      isEscaped = opensEscape;
      if (isDone) break;
    }
    input.unread(encode(chunk.slice(used)));
  }

  const [array, names] = [options.get("a"), options.operands];
  const separators = options.has("N") ? "" : shell.words.separators;
  const fields = splitLine(text, mask, separators, array === undefined ? names.length : Number.POSITIVE_INFINITY);
  if (array !== undefined)
    shell.variables.setArray(
      (await shell.words.reference(array)).name,
      fields.map((value) => ({ value })),
    );
  else if (names.length === 0) await store(shell, "REPLY", text);
  else for (const [at, name] of names.entries()) await store(shell, name, fields[at] ?? "");
  return exitCode;
};

/** The last of `most` fields gets all that is left. */
function splitLine(text: string, mask: string, separators: string, most: number): string[] {
  const [blank, other] = [/[^ \t\n]/g, /[ \t\n]/g].map((dropped) => classOf(separators.replace(dropped, "")));
  let start = new RegExp(`^${blank}*`).exec(mask)?.[0].length ?? 0;
  const end = Math.max(start, mask.search(new RegExp(`(?<!${blank})${blank}*$`)));
  const fields: string[] = [];
  for (const { 0: gap, index } of mask
    .slice(0, end)
    .matchAll(new RegExp(`${blank}*${other}${blank}*|${blank}+`, "gu"))) {
    if (index + gap.length <= start) continue;
    if (fields.length === most - 1 && index + gap.length < end) break;
    fields.push(text.slice(start, Math.max(start, index)));
    start = index + gap.length;
  }
  return start < end ? [...fields, text.slice(start, end)] : fields;
}

const mapfile: Builtin = async (shell, args) => {
  const options = parseOptions(args, "+ t d= n= O= s= u=");
  const { name } = await shell.words.reference(options.operands[0] ?? "MAPFILE");
  const input = inputOf(shell, options);
  const end = (options.get("d") ?? "\n").charAt(0) || "\0";
  const [skipped = 0, count, origin] = ["s", "n", "O"].map((letter) => options.number(letter));
  const lines = (await readText(input)).match(new RegExp(`.*?${classOf(end)}|.+`, "gs")) ?? [];
  if (count) input.unread(encode(lines.splice(skipped + count).join("")));
  const items = lines.slice(skipped).map((line, at) => ({
    index: String((origin ?? 0) + at),
    value: (options.has("t") && line.endsWith(end) ? line.slice(0, -1) : line).replace(/\0.*/s, ""),
  }));
  shell.variables.setArray(name, items, origin !== undefined);
  return 0;
};

const echo: Builtin = (shell, args) => {
  if (!shell.isDash) return print(shell, echoText(shell.options.has("xpg_echo") ? ["-e", ...args] : args));
  // Dash has only -n, and always expands escapes.
  const words = args.slice(Number(args[0] === "-n")).join(" ");
  return print(shell, printfText([args[0] === "-n" ? "%b" : "%b\n", words]).text);
};

export const ioBuiltins = { echo, mapfile, printf, read, readarray: mapfile };
