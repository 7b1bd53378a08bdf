// unbash parses. It takes a whole script and recovers from errors, where bash runs line by line up to the first one.
import {
  type Assignment,
  forEachChild,
  parse,
  type Statement,
  type SyntaxNode,
  type Word,
  type WordPart,
} from "unbash";
import { Failure } from "../process/process.js";

/** Statements that bash reads at once. */
export interface Line {
  statements: Statement[];
  /** Its kinds of node and its operators. */
  syntax: Set<string>;
}

/** Bash parses what is inside these later, or with extended patterns on. */
const PARSED_APART = /^(CommandExpansion|TestCommand|ParameterExpansion|HereDoc)$/;
const PLACED = /^(Statement|Command|Function|Redirected|For|Case|TestCommand|Arithmetic(Command|For))$/;
const places = new WeakMap<object, { line: number; text: string }>();

/** Where a command stands, and how it is written. */
export const placeOf = (node: object) => places.get(node);

/** Bash gives a simple command the line on which its second word ends, or its first assignment. */
const numberedAt = (node: SyntaxNode) =>
  node.type === "Command" ? ((node.prefix[0] ?? node.suffix[0] ?? node.name)?.end ?? node.pos) : node.pos;

export function parseScript(text: string, firstLine = 1): { lines: Line[]; error?: { message: string; line: number } } {
  const script = parse(text);
  const errors = [...(script.errors ?? [])];
  let [line, counted] = [firstLine, 0];
  const lineAt = (pos: number) => {
    for (; counted < pos; counted++) if (text[counted] === "\n") line += 1;
    for (; counted > pos; counted--) if (text[counted - 1] === "\n") line -= 1;
    return line;
  };
  const visit = (
    node: SyntaxNode,
    syntax: Set<string>,
    source: string,
    isApart: boolean,
    outer = { line, shift: 0 },
  ) => {
    if (node.type === "Script" && !isApart) errors.push(...(node.errors ?? []));
    let own = outer;
    if (PLACED.test(node.type)) {
      own = { ...outer, line: (source === text ? lineAt(numberedAt(node)) : line) + outer.shift };
      places.set(node, { line: own.line, text: source.slice(node.pos, node.end) });
    }
    // The lines of a substitution count on from that of its command.
    if (node.type === "CommandExpansion" && source === text) own = { ...outer, shift: outer.line - lineAt(node.pos) };
    if (node.type === "CommandExpansion" && node.text.startsWith("$") && source === text)
      errors.push(...(node.script?.errors ?? []));
    // unbash lets this pass inside a loop or a group.
    if (node.type === "Statement" && node.background && /^[ \t]*;(?![;&])/.test(source.slice(node.end, node.end + 80)))
      errors.push({ message: "unexpected token ';'", pos: source === text ? node.end : counted });
    if (node.type !== "ExtendedGlob" || !isApart) syntax.add(node.type === "Redirect" ? node.operator : node.type);
    const inner = (node.type === "Script" && node.source) || source;
    forEachChild(node, (child) => visit(child, syntax, inner, isApart || PARSED_APART.test(node.type), own));
  };

  const lines: Line[] = [];
  for (const [index, statement] of script.commands.entries()) {
    const gap = text.slice(script.commands[index - 1]?.end ?? 0, statement.pos);
    if (index === 0 || /#|(?<!\\)\n/.test(gap)) lines.push({ statements: [], syntax: new Set() });
    const { statements, syntax } = lines.at(-1) as Line;
    statements.push(statement);
    visit(statement, syntax, text, false);
  }
  const [first] = errors.sort((a, b) => a.pos - b.pos);
  if (!first) return { lines };
  const error = { message: first.message, line: lineAt(first.pos) };
  const starts = lines.map(({ statements }) => statements[0]?.pos ?? 0).filter((pos) => pos <= first.pos);
  const before = parseScript(text.slice(0, text.lastIndexOf("\n", first.pos - 1) + 1).replace(/\n$/, ""), firstLine);
  return { lines: before.error ? lines.slice(0, Math.max(0, starts.length - 1)) : before.lines, error };
}

function partOf(text: string) {
  const { lines, error } = parseScript(text);
  const command = lines[0]?.statements[0]?.command;
  if (error || command?.type !== "Command") throw new Failure(`${text}: syntax error`);
  return command;
}

export const parseWord = (text: string) => partOf(`: ${text.replace(/^#/, "\\#")}`).suffix[0] as Word;

export const parseAssignment = (text: string) => partOf(text).prefix[0] as Assignment | undefined;

/** Text in which only `$`, backquotes and backslashes are special. */
export function parseDocument(text: string): readonly WordPart[] {
  let end = "END";
  while (text.includes(end)) end += end;
  const [document] = partOf(`<<${end}\n${text}\n${end}`).redirects;
  return (document?.type === "HereDoc" && document.body.parts) || [literal(`${text}\n`)];
}

const literal = (text: string): WordPart => ({ type: "Literal", text, value: text, pos: 0, end: 0 });

const flattened = new WeakMap<Word, WordPart[]>();

/** A word's quotes and expansions, with all that lies between them as plain text. */
export function partsOf(word: Word): WordPart[] {
  const known = flattened.get(word);
  if (known) return known;
  const parts: WordPart[] = [];
  const add = (part: WordPart): void => {
    const isPlain = /^(Literal|Glob|ExtendedGlob|BraceExpansion)$/.test(part.type);
    if (!isPlain) parts.push(part);
    else if ("parts" in part && part.parts) {
      const opening = part.text.slice(0, part.type === "ExtendedGlob" ? 2 : 1);
      for (const inner of [literal(opening), ...part.parts, literal(part.text.slice(-1))]) add(inner);
    } else parts.push(literal((parts.at(-1)?.type === "Literal" ? parts.pop()?.text : "") + part.text));
  };
  for (const part of word.parts ?? [literal(word.text)]) add(part);
  flattened.set(word, parts);
  return parts;
}
