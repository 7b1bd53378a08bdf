// The builtins that set the shell's options, and the one that reads a script's.
import { parseOptions } from "../process/options.js";
import { Failure, refuse } from "../process/process.js";
import { joinLines } from "../process/text.js";
import type { Builtin } from "./builtins.js";
import { listVariables } from "./declare.js";
import { print } from "./io-builtins.js";
import type { Shell } from "./shell.js";

/** In the order of $-. */
// biome-ignore format: a table
const LETTERS: Record<string, string> = {
  a: "allexport", b: "notify", e: "errexit", f: "noglob", h: "hashall", k: "keyword", m: "monitor", n: "noexec",
  p: "privileged", t: "onecmd", u: "nounset", v: "verbose", x: "xtrace", B: "braceexpand", C: "noclobber",
  E: "errtrace", H: "histexpand", P: "physical", T: "functrace",
};
const SET_OPTIONS = [
  ...Object.values(LETTERS),
  ..."emacs history ignoreeof interactive-comments nolog pipefail posix vi".split(" "),
].sort();
const NEVER_ON = /^(keyword|monitor|onecmd|verbose|physical|functrace|history|posix)$/;
const ALWAYS_ON = /^(checkwinsize|extquote|globskipdots|interactive_comments|sourcepath)$/;
const SHOPT_OPTIONS =
  "dotglob extglob failglob globstar inherit_errexit lastpipe nocaseglob nocasematch nullglob xpg_echo".split(" ");

export const optionLetters = (options: Set<string>): string =>
  Object.keys(LETTERS)
    .filter((letter) => options.has(LETTERS[letter] as string))
    .join("");

function turn({ options, isDash }: Shell, name: string, isOn: boolean): void {
  if (isOn && NEVER_ON.test(name)) refuse(`the option ${name}`);
  if (isDash && name === "pipefail") refuse("pipefail in sh, which is dash,");
  if (isOn) options.add(name);
  else options.delete(name);
}

/** `form` gives the start of the command that would set an option as it is. */
function list(shell: Shell, names: string[], form?: (isOn: boolean) => string): Promise<number> {
  const show = (name: string, isOn = shell.options.has(name)) =>
    form ? `${form(isOn)} ${name}` : `${name.padEnd(15)}\t${isOn ? "on" : "off"}`;
  return print(shell, joinLines(names.map((name) => show(name))));
}

const asSet = (isOn: boolean) => `set ${isOn ? "-" : "+"}o`;

export const set: Builtin = async (shell, given) => {
  if (given.length === 0) return listVariables(shell);
  const args = [...given];
  while (/^[-+]/.test(args[0] ?? "")) {
    const [sign, ...letters] = args.shift() as string;
    if (sign === "-" && /^-?$/.test(letters.join(""))) {
      if (letters.length === 0) shell.options.delete("xtrace");
      else shell.args = [];
      break;
    }
    for (const letter of letters) {
      const name = letter === "o" ? args.shift() : (LETTERS[letter] ?? sign + letter);
      if (name === undefined) await list(shell, SET_OPTIONS, sign === "+" ? asSet : undefined);
      else if (SET_OPTIONS.includes(name)) turn(shell, name, sign === "-");
      else throw new Failure(`${name}: invalid option`, 2);
    }
  }
  if (args.length > 0) shell.args = args;
  return 0;
};

export const shopt: Builtin = async (shell, args) => {
  const options = parseOptions(args, "+ s u q p o");
  if (options.operands.length === 0) refuse("listing every option");
  const names = options.operands.filter((name) => !(options.has("s") && ALWAYS_ON.test(name)));
  const unknown = names.find((name) => !(options.has("o") ? SET_OPTIONS : SHOPT_OPTIONS).includes(name));
  if (unknown) refuse(`the option ${unknown}`);
  if (options.has("s", "u")) for (const name of names) turn(shell, name, options.has("s"));
  else if (!options.has("q")) {
    const form = options.has("o") ? asSet : (isOn: boolean) => `shopt ${isOn ? "-s" : "-u"}`;
    await list(shell, names, options.has("p") ? form : undefined);
  }
  return Number(!options.has("u") && names.some((name) => !shell.options.has(name)));
};

export const getopts: Builtin = async (shell, [spec, name, ...given]) => {
  if (spec === undefined || name === undefined) throw new Failure("usage: getopts optstring name [arg ...]", 2);
  const { variables } = shell;
  const args = given.length > 0 ? given : shell.args;
  let index = Math.min(Math.max(1, Number(variables.get("OPTIND")) || 1), args.length + 1);
  const word = args[index - 1] ?? "";
  const isAtEnd = !/^-./s.test(word) || word === "--";
  let offset = shell.optionOffset < word.length ? shell.optionOffset : 1;
  let letter = isAtEnd ? "?" : word.charAt(offset++);
  let value: string | undefined;
  const isKnown = letter !== ":" && spec.includes(letter);
  const wantsValue = !isAtEnd && isKnown && spec.includes(`${letter}:`);
  if (wantsValue) value = word.slice(offset) || args[index++];
  if (isAtEnd ? word === "--" : wantsValue || offset >= word.length)
    [index, offset] = [Math.min(index, args.length) + 1, 1];
  if (!isAtEnd && (!isKnown || (wantsValue && value === undefined))) {
    if (spec.startsWith(":")) value = letter;
    else if (variables.get("OPTERR") !== "0")
      await shell.descriptors
        .output(2)
        .write(`${shell.name}: ${isKnown ? "option requires an argument" : "illegal option"} -- ${letter}\n`);
    letter = isKnown && spec.startsWith(":") ? ":" : "?";
  }
  variables.set("OPTIND", String(index));
  shell.optionOffset = offset;
  if (value === undefined) variables.unset({ name: "OPTARG" });
  else variables.set("OPTARG", value);
  variables.set((await shell.words.reference(name)).name, letter);
  return Number(isAtEnd);
};
