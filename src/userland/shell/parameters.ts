// `$name` and `${name…}`.
import type { ParameterExpansionPart, ParameterOperation } from "unbash";
import { ansiText, quoteWord } from "../commands/format.js";
import { compile } from "../commands/patterns.js";
import { Failure, refuse } from "../process/process.js";
import type { Mode, Piece } from "./expand.js";
import { globSource, isExtended, wholeGlob } from "./glob.js";
import type { Shell } from "./shell.js";
import { entriesOf, isName, type Reference, splitReference } from "./variables.js";

type Expansion = Pick<ParameterExpansionPart, "text" | "parameter"> & Partial<ParameterExpansionPart>;
type Operation<Type> = Extract<ParameterOperation, { type: Type }>;

/** Those of double quotes, and the closing brace. */
const IN_QUOTED_OPERAND = /\\(?:\n|([$`"\\}]))/g;
const SPECIAL = /^(\d+|[-@*#?$!])$/;

/** "@" or "*", if it names a whole list. */
const listOf = ({ name, index, isKey }: Reference) => (isKey ? undefined : /^[@*]$/.exec(index ?? name)?.[0]);

/** None if it is unset. */
function valuesOf(shell: Shell, reference: Reference): string[] {
  const { name, index } = reference;
  if (listOf(reference)) return index ? entriesOf(shell.variables.find(name)).map(([, value]) => value) : shell.args;
  const value = SPECIAL.test(name) ? shell.special(name) : shell.variables.get(name, index);
  return value === undefined ? [] : [value];
}

export async function expandParameter(shell: Shell, part: Expansion, mode: Mode): Promise<Piece[]> {
  const { variables, words } = shell;
  const { parameter, prefix, operation } = part;
  const isValid = isName(parameter) || (SPECIAL.test(parameter) && !part.index);
  if (!isValid || part.index?.text === "" || (prefix === "#" && operation))
    throw new Failure(`${part.text}: bad substitution`);
  const give = (values: string[], list?: string) => piecesOf(values, list, mode, words.separators);

  let reference = variables.resolve({ name: parameter, index: part.index && (await words.text(part.index)) });
  if (part.index && !/^[@*]$/.test(part.index.text)) reference = { ...reference, isKey: true };
  if (prefix === "!") {
    const own = variables.find(parameter);
    if (operation?.type === "Names") {
      const names = [...variables.all()].filter(
        ([name, { value }]) => name.startsWith(parameter) && value !== undefined,
      );
      const sorted = names.map(([name]) => name).sort();
      return give(operation.operator === "*" ? [sorted.join(words.separators.charAt(0))] : sorted, operation.operator);
    }
    if (part.index && listOf(reference) && !operation)
      return give(
        entriesOf(variables.find(reference.name)).map(([key]) => key),
        listOf(reference),
      );
    if (own?.flags.includes("n") && !operation) return give([reference.name]);
    if (part.index && listOf(reference)) refuse(`the expansion ${part.text}`);
    const [target] = valuesOf(shell, reference);
    if (target === undefined && !own && isName(parameter))
      throw new Failure(`${parameter}: invalid indirect expansion`);
    if (target === undefined && operation?.type === "Transform") return give([]);
    if (target !== undefined && !SPECIAL.test(target) && !splitReference(target))
      throw new Failure(`${target}: invalid variable name`);
    if (target !== undefined)
      reference = SPECIAL.test(target) ? { name: target } : variables.resolve(await words.reference(target));
  }

  const list = listOf(reference);
  const elements = prefix === "#" && list && variables.find(reference.name)?.value;
  if (elements instanceof Map) return give([String(elements.size)]);
  const values = valuesOf(shell, reference);
  if (operation?.type === "Default") {
    const joined = values.join(list === "*" && mode.escapes ? words.separators.charAt(0) : " ");
    const isMissing = values.length === 0 || (operation.operator.startsWith(":") && joined === "");
    if (isMissing !== operation.operator.endsWith("+")) return useOperand(shell, reference, operation, mode);
    return give(isMissing && values.length > 0 ? [""] : values, list);
  }
  if (values.length === 0 && (!list || (prefix === "#" && part.index)))
    variables.specials.unbound(part.text.replace(/^\$\{?#?|\}$/g, ""));
  if (prefix === "#") return give([String(list ? values.length : [...shell.characters(values[0] ?? "")].length)]);
  if (!operation) return give(values, list);
  if (operation.type === "Slice") return give(await slice(shell, reference, values, operation), list);
  if (operation.type === "Transform" && operation.operand.text === "a" && !list)
    return give([variables.find(reference.name)?.flags ?? ""]);
  const change = await changeFor(shell, operation, reference);
  if (!change) throw new Failure(`${part.text}: bad substitution`);
  return give(
    values.map((value) => change(shell.characters(value))),
    list,
  );
}

function piecesOf(values: string[], list: string | undefined, { escapes, splits }: Mode, separators: string): Piece[] {
  const kind = escapes ? "quoted" : "expanded";
  const staysApart = list && splits && (escapes ? list === "@" : separators === "");
  if (!staysApart) return [{ text: values.join(list === "@" && !splits ? " " : ([...separators][0] ?? "")), kind }];
  if (values.length === 0) return [{ text: "", kind: "nothing" }];
  return values
    .flatMap((text): Piece[] => [
      { text: " ", kind: "gap" },
      { text, kind },
    ])
    .slice(1);
}

async function useOperand(
  shell: Shell,
  reference: Reference,
  { operator, operand }: Operation<"Default">,
  mode: Mode,
): Promise<Piece[]> {
  const { name, index } = reference;
  const inner = { ...mode, escapes: mode.escapes && IN_QUOTED_OPERAND, isOperand: true };
  if (/[-+]/.test(operator)) return shell.words.pieces(operand, inner);
  const text = await shell.words.text(operand, { ...inner, splits: false });
  if (operator.endsWith("?"))
    shell.abort(`${name}: ${text || (operator === "?" ? "parameter not set" : "parameter null or not set")}`);
  if (!isName(name)) throw new Failure(`$${name}: cannot assign in this way`);
  shell.variables.set(name, text, index);
  return piecesOf(valuesOf(shell, reference), undefined, mode, "");
}

async function slice(
  shell: Shell,
  reference: Reference,
  values: string[],
  operation: Operation<"Slice">,
): Promise<string[]> {
  if (!operation.offset.text && !operation.length) throw new Failure("bad substitution");
  const offset = Number(await shell.words.arithmetic(operation.offset.text));
  const length = operation.length && Number(await shell.words.arithmetic(operation.length.text));
  const variable = reference.index ? shell.variables.find(reference.name) : undefined;
  const isList = listOf(reference) && typeof variable?.value !== "string";
  if (isList && variable?.flags.includes("A")) refuse("a slice of an associative array");
  const items = !isList ? [...shell.characters(values[0] ?? "")] : reference.index ? values : [shell.name, ...values];
  const keys = isList && variable ? entriesOf(variable).map(([key]) => Number(key)) : undefined;
  const size = keys ? (keys.at(-1) ?? -1) + 1 : items.length;
  const from = offset < 0 ? size + offset : offset;
  if (from < 0 || from > size) return [];
  const start = keys ? keys.filter((key) => key < from).length : from;
  if (length !== undefined && length < 0 && (isList || size + length < start))
    throw new Failure(`${length}: substring expression < 0`);
  const kept = items.slice(start, length === undefined || length < 0 ? length : start + length);
  return isList ? kept : [kept.join("")];
}

/** One character for one: ß has no capital. */
const recase = (character: string, isUpper: boolean) => {
  const changed = isUpper ? character.toUpperCase() : character.toLowerCase();
  return changed.length === character.length ? changed : character;
};

async function changeFor(
  shell: Shell,
  operation: ParameterOperation,
  { name }: Reference,
): Promise<((value: string) => string) | undefined> {
  const extended = shell.options.has("extglob");
  switch (operation.type) {
    case "Remove": {
      const [pattern, { operator }] = [await shell.words.pattern(operation.operand), operation];
      if (operator.startsWith("#")) {
        const endOf = matcher(pattern, extended, operator === "##");
        return (value) => value.slice(endOf(value, 0) ?? 0);
      }
      const suffix = compile(`^(.*${operator === "%" ? "" : "?"})(?:${globSource(pattern, extended)})$`);
      return (value) => suffix.exec(value)?.[1] ?? value;
    }
    case "Replace":
      return replacer(shell, operation);
    case "CaseModification": {
      const { operator, operand } = operation;
      const chosen = wholeGlob((operand && (await shell.words.pattern(operand))) || "?", extended, false);
      const change = (character: string) =>
        chosen.test(character) ? recase(character, operator.includes("^")) : character;
      return (value) => value.replace(operator.length > 1 ? /./gsu : /^./su, change);
    }
    case "Transform": {
      const letter = operation.operand.text;
      if (/^[AKkP]$/.test(letter)) refuse(`the transformation @${letter}`);
      if (/^[UuL]$/.test(letter))
        return (value) => value.replace(letter === "u" ? /^./su : /./gsu, (one) => recase(one, letter !== "L"));
      return { Q: quoteWord, E: ansiText, a: () => shell.variables.find(name)?.flags ?? "" }[letter];
    }
    default:
      return operation.operator.startsWith("~") ? refuse("the operator ~") : undefined;
  }
}

/** Gives where the longest or the shortest match from a place ends. */
function matcher(pattern: string, extended: boolean, isLongest: boolean, flags = "", anchor = "") {
  const first = compile(`(?:${globSource(pattern, extended, isLongest ? ".*" : ".*?")})${anchor}`, `y${flags}`);
  const whole = extended && !anchor && isExtended(pattern) && wholeGlob(pattern, true, flags === "i");
  return (text: string, start: number): number | undefined => {
    first.lastIndex = start;
    if (!first.test(text)) return undefined;
    if (!whole) return first.lastIndex;
    let end = isLongest ? text.length : start;
    while (end !== first.lastIndex && !whole.test(text.slice(start, end))) end += isLongest ? -1 : 1;
    return end;
  };
}

async function replacer(shell: Shell, { operator, pattern: word, replacement }: Operation<"Replace">) {
  const { options, words } = shell;
  const pattern = await words.pattern(word);
  const pieces = await words.pieces(replacement, {});
  // An unquoted `&` stands for the match.
  const fill = (match: string) =>
    pieces
      .map(({ text, kind }) =>
        kind === "quoted" ? text : text.replace(/\\([\\&])|&/g, (_, kept?: string) => kept ?? match),
      )
      .join("");
  const endOf = matcher(
    pattern,
    options.has("extglob"),
    true,
    options.has("nocasematch") ? "i" : "",
    operator === "/%" ? "$" : "",
  );
  return (value: string) => {
    if (pattern === "" && !/[#%]/.test(operator)) return value;
    let [result, copied] = ["", 0];
    const last = operator === "/#" ? 0 : operator === "//" ? Math.max(0, value.length - 1) : value.length;
    for (let at = 0; at <= last; at = Math.max(copied, at + 1)) {
      const end = endOf(value, at);
      if (end === undefined) continue;
      result += value.slice(copied, at) + fill(value.slice(at, end));
      copied = end;
      if (operator !== "//") break;
    }
    return result + value.slice(copied);
  };
}
