// The builtins that make, mark, list and remove variables.
import { quoteIfNeeded, quoteWord } from "../commands/format.js";
import { parseOptions } from "../process/options.js";
import { Failure, refuse } from "../process/process.js";
import { compareText, joinLines } from "../process/text.js";
import type { Builtin } from "./builtins.js";
import { print } from "./io-builtins.js";
import { parseAssignment } from "./parse.js";
import type { Shell } from "./shell.js";
import { entriesOf, splitReference, type Variable } from "./variables.js";

/** In the order in which they are listed. */
const FLAGS = [..."aAinrtxlu"];

const quoted = (text: string) =>
  /\p{Cc}|\p{Cs}/u.test(text) ? quoteWord(text) : `"${text.replace(/[$`"\\]/g, "\\$&")}"`;

function shown(variable: Variable, quote: (text: string) => string): string {
  const { value, flags } = variable;
  if (typeof value !== "object") return value === undefined ? "" : `=${quote(value)}`;
  const elements = entriesOf(variable).map(
    ([key, text]) => `[${quoteIfNeeded(key) === key && key !== "@" ? key : quoted(key)}]=${quoted(text)}`,
  );
  return `=(${elements.join(" ")}${flags.includes("A") && value.size > 0 ? " " : ""})`;
}

const declaration = (name: string, variable: Variable) =>
  `declare -${variable.flags || "-"} ${name}${shown(variable, quoted)}`;
const sorted = <Value>(named: Map<string, Value>) => [...named].sort(([a], [b]) => compareText(a, b));

export function listVariables(shell: Shell): Promise<number> {
  const set = sorted(shell.variables.all()).filter(
    ([name, { value }]) => value !== undefined && name !== "BASH_COMMAND",
  );
  const variables = set.map(([name, variable]) => name + shown(variable, (text) => text && quoteIfNeeded(text)));
  // Test runners find their tests in this list.
  const functions = (shell.isDash ? [] : sorted(shell.functions)).map(
    ([name, { text }]) => `${name} () \n${bodyOf(text)}`,
  );
  return print(shell, joinLines([...variables, ...functions]));
}

const bodyOf = (definition: string) => definition.replace(/^(function\s+)?[^\s(]+\s*(\(\s*\))?\s*/, "");

/** Runs `act` on each, and gives 1 if any failed. */
async function each(shell: Shell, command: string, args: string[], act: (arg: string) => unknown): Promise<number> {
  let exitCode = 0;
  for (const arg of args) exitCode |= await shell.attempt(async () => Number((await act(arg)) === false), command);
  return exitCode;
}

/** declare, typeset, local, export and readonly. */
export const declare: Builtin = async (shell, given, command) => {
  const { variables } = shell;
  const args = [...given];
  const onlyMarks = command === "export" || command === "readonly";
  let [on, off] = ["", ""];
  for (let arg = args[0]; arg && /^[-+]./.test(arg) && args.shift() !== "--"; arg = args[0]) {
    if (!(onlyMarks ? /^-[aAfnp]+$/ : /^.[aAfFgilnprtux]+$/).test(arg)) refuse(`the option ${arg}`);
    if (arg.startsWith("-")) on += arg.slice(1);
    else off += arg.slice(1);
  }
  if (command === "readonly") on = `${on.replace("n", "")}r`;
  if (command === "export") [on, off] = on.includes("n") ? [on.replace("n", ""), "x"] : [`${on}x`, ""];
  if (command === "local" && !variables.locals) throw new Failure("can only be used in a function");
  if (/f/i.test(on)) return declareFunctions(shell, args, on, command);
  if (args.length === 0) {
    if (on === "" && command !== "local") return listVariables(shell);
    const wanted = FLAGS.filter((flag) => on.includes(flag));
    const chosen = sorted((command === "local" && variables.locals) || variables.all()).filter(
      ([, { flags }]) => wanted.length === 0 || wanted.some((flag) => flags.includes(flag)),
    );
    return print(shell, joinLines(chosen.map(([name, variable]) => declaration(name, variable))));
  }
  return each(shell, command, args, (arg) => {
    if (!on.includes("p") || onlyMarks) return declareOne(shell, arg, on, off, onlyMarks);
    const variable = command === "local" ? variables.locals?.get(arg) : variables.find(arg);
    if (!variable) throw new Failure(`${arg}: not found`);
    return print(shell, `${declaration(arg, variable)}\n`);
  });
};

async function declareOne(shell: Shell, arg: string, on: string, off: string, onlyMarks: boolean): Promise<void> {
  const { variables } = shell;
  const [, target = arg, plus, value] = /^(\w+(?:\[(?:[^[]|\[[^\]]*\])*?\])?)(\+?)=(.*)$/s.exec(arg) ?? [];
  const given = splitReference(target);
  if (!given || (onlyMarks && given.index)) throw new Failure(`\`${target}': not a valid identifier`);
  const scope = onlyMarks || on.includes("g") ? undefined : variables.locals;
  const isNew = scope && !scope.has(given.name);
  const { name, index } =
    isNew || (on + off).includes("n") ? given : variables.resolve(await shell.words.reference(target));
  const outer = variables.find(name);
  if (outer?.flags.includes("r") && (value !== undefined || isNew || off.includes("r")))
    throw new Failure(`${name}: readonly variable`);
  const holder = variables.scopes.findLast((each) => each.has(name));
  // In `a=1 export a`, the value outlives the command.
  if (onlyMarks && outer && holder?.isTemporary && holder === variables.scopes.at(-1) && holder.delete(name))
    variables.ensure(name).value = outer.value;
  if (holder && holder !== variables.scopes[0] && on.includes("g")) refuse("-g for a name that is also local");
  if (isNew)
    scope.set(name, {
      flags: outer?.flags.includes("x") ? "x" : "",
      value: holder?.isTemporary ? outer?.value : undefined,
    });
  const variable = variables.ensure(name);
  const kind =
    /a/i.exec(onlyMarks && value === undefined ? "" : on)?.[0] ?? (index && !variable.flags.includes("A") ? "a" : "");
  const present = /a/i.exec(variable.flags)?.[0];
  if (present && ((kind && kind !== present) || off.includes(present)))
    throw new Failure(`${name}: cannot convert this array`);
  if (on.includes("n") && value === name && !scope)
    throw new Failure(`${name}: nameref variable self references not allowed`);

  if (on.includes("n") && !splitReference(String(value ?? variable.value ?? "_")))
    throw new Failure(`${name}: invalid variable name for name reference`);

  const mark = (added: string) => {
    const removed = off + (on.includes("l") ? "u" : "") + (on.includes("u") ? "l" : "");
    variable.flags = FLAGS.filter((flag) => (variable.flags + added).includes(flag) && !removed.includes(flag)).join(
      "",
    );
  };
  mark(kind + on.replace(/[aAr]/g, ""));
  if (kind && variable.value !== undefined) variables.toArray(variable);
  const written =
    /a/i.test(variable.flags) &&
    /^\(.*\)$/s.test(value ?? "") &&
    !index &&
    !shell.arrayArguments.has(arg) &&
    parseAssignment(`_=${value}`)?.value;
  const items =
    written && written.type === "ArrayValue" ? await shell.words.items(written) : shell.arrayArguments.get(arg);
  if (on.includes("n") && value !== undefined) variable.value = undefined;
  if (items) variables.setArray(name, items, Boolean(plus));
  else if (value !== undefined) variables.set(name, value, index, Boolean(plus));
  mark(on.replace(/[^r]/g, ""));
}

async function declareFunctions(shell: Shell, names: string[], flags: string, command: string): Promise<number> {
  if (flags.includes("r")) refuse("a read-only function");
  if (names.length === 0 && flags === "F")
    return print(shell, joinLines([...shell.functions.keys()].sort().map((name) => `declare -f ${name}`)));
  if (names.length === 0 && shell.functions.size > 0) refuse("printing a function");
  return each(shell, command, names, (name) => {
    const definition = shell.functions.get(name);
    if (!definition && command === "export") throw new Failure(`${name}: not a function`);
    if (!definition) return false;
    // A child shell gets it in a variable, as in bash.
    const value = `() ${bodyOf(definition.text)}`;
    if (flags.includes("x")) return shell.variables.scopes[0]?.set(`BASH_FUNC_${name}%%`, { flags: "x", value });
    // As a test for a function, its output is dropped.
    if (!flags.includes("F") && !shell.descriptors.get(1)?.isNull) refuse("printing a function");
    return print(shell, `${name}\n`);
  });
}

export const unset: Builtin = (shell, args) => {
  const { variables, functions } = shell;
  const options = parseOptions(args, "+ f v n");
  return each(shell, "unset", options.operands, async (arg) => {
    const isVariable = variables.find(splitReference(arg)?.name ?? "") || options.has("v", "n");
    if (options.has("f") || !isVariable)
      return void (functions.delete(arg) && variables.unset({ name: `BASH_FUNC_${arg}%%` }));
    const reference = await shell.words.reference(arg);
    if (arg === "PATH") shell.hashed.clear();
    if (options.has("n") && !variables.find(arg)?.flags.includes("n")) return;
    variables.unset(options.has("n") ? reference : variables.resolve(reference));
  });
};
