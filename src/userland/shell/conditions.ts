// `test` and `[[ … ]]`.

import type { Node } from "@jsonjoy.com/fs-core";
import type { TestExpression, Word } from "unbash";
import { sizeOf } from "../commands/files/metadata.js";
import { compileLongest, translate } from "../commands/patterns.js";
import { resolvePath } from "../process/files.js";
import { Failure } from "../process/process.js";
import { compareText } from "../process/text.js";
import { calculate } from "./arithmetic.js";
import type { Builtin } from "./builtins.js";
import { wholeGlob } from "./glob.js";
import { runText } from "./run-text.js";
import type { Shell } from "./shell.js";
import { entriesOf, splitReference } from "./variables.js";

const UNARY = /^-[a-hknoprstuvwxzGLNORS]$/;
const BINARY = /^(==?|!=|<|>|-(eq|ne|[lg][te]|[no]t|ef))$/;
const NUMERIC = /^-(eq|ne|[lg][te])$/;
/** By the operator's letter. No file here is a block device, a named pipe or a socket. */
const FILE_TESTS: Record<string, (node: Node) => unknown> = {
  c: (node) => node.isCharacterDevice(),
  d: (node) => node.isDirectory(),
  f: (node) => node.isFile(),
  g: (node) => node.mode & 0o2000,
  h: (node) => node.isSymlink(),
  k: (node) => node.mode & 0o1000,
  L: (node) => node.isSymlink(),
  N: (node) => node.mtime > node.atime,
  r: (node) => node.canRead(),
  u: (node) => node.mode & 0o4000,
  w: (node) => node.canWrite(),
  x: (node) => node.canExecute(),
};

function find(shell: Shell, path: string, follow = true) {
  const wantsFolder = /\/\.?$/.test(path);
  const link = shell.machine.disk.find(resolvePath(shell, path), follow || wantsFolder);
  return wantsFolder && !link?.node.isDirectory() ? undefined : link;
}

async function unary(shell: Shell, [, letter = ""]: string, text: string): Promise<boolean> {
  const { variables } = shell;
  if (letter === "n" || letter === "z") return (text === "") === (letter === "z");
  if (letter === "o") return shell.options.has(text);
  if (letter === "R") return variables.find(text)?.flags.includes("n") ?? false;
  if (letter === "v") {
    if (!splitReference(text)) return /^\d+$/.test(text) && shell.special(text) !== undefined;
    const { name, index } = variables.resolve(await shell.words.reference(text));
    const isList = /^[@*]$/.test(index ?? "") && !variables.find(name)?.flags.includes("A");
    return isList ? entriesOf(variables.find(name)).length > 0 : variables.get(name, index) !== undefined;
  }
  if (letter === "p" && text === "/dev/stdin") return shell.descriptors.input(0).kind === "pipe";
  const link = find(shell, text, !"hL".includes(letter));
  if (!link) return false;
  return letter === "s" ? sizeOf(link) > 0 : "aeGO".includes(letter) || Boolean(FILE_TESTS[letter]?.(link.node));
}

function binary(
  shell: Shell,
  left: string,
  operator: string,
  right: string,
  toNumber: (text: string) => bigint,
): boolean {
  if (NUMERIC.test(operator)) {
    const difference = toNumber(left) - toNumber(right);
    return (difference === 0n ? /eq|[lg]e/ : difference < 0n ? /ne|l/ : /ne|g/).test(operator);
  }
  if (!operator.startsWith("-"))
    return operator === "!=" ? left !== right : operator.includes("<=>".charAt(compareText(left, right) + 1));
  const [a, b] = (operator === "-ot" ? [right, left] : [left, right]).map((path) => find(shell, path)?.node);
  return a !== undefined && (operator === "-ef" ? a === b : !b || a.mtime > b.mtime);
}

export async function matches(shell: Shell, text: string, word: Word, extended = shell.options.has("extglob")) {
  return wholeGlob(await shell.words.pattern(word), extended, shell.options.has("nocasematch")).test(
    shell.characters(text),
  );
}

/** The exit code of `[[ … ]]`. */
export async function judge(shell: Shell, node: TestExpression): Promise<number> {
  const { words, variables } = shell;
  if (node.type === "TestGroup") return judge(shell, node.expression);
  if (node.type === "TestNot")
    return Number(((await judge(shell, node.operand)) === 0) === (node.negations.length % 2 === 1));
  if (node.type === "TestUnary" && node.operand.text.startsWith("!(") && !shell.options.has("extglob"))
    return runText(shell, `[[ ! ${node.operand.text.slice(1)} ]]`, shell.line);
  if (node.type === "TestUnary") {
    // The test expands an index itself, and must not do so twice.
    const element = node.operator === "-v" ? /^("?)(\w+\[.*\])\1$/s.exec(node.operand.text)?.[2] : undefined;
    return Number(!(await unary(shell, node.operator, element ?? (await words.text(node.operand)))));
  }
  if (node.type === "TestLogical") {
    let exitCode = 0;
    for (const operand of node.operands) {
      exitCode = await judge(shell, operand);
      if ((exitCode === 0) === (node.operator === "||")) break;
    }
    return exitCode;
  }
  const [left, { operator }] = [await words.text(node.left), node];
  if (/^(==?|!=)$/.test(operator))
    return Number((await matches(shell, left, node.right, true)) === (operator === "!="));
  const right = await (operator === "=~" ? words.regex(node.right) : words.text(node.right));
  return shell.attempt(() => {
    if (operator !== "=~") return Number(!binary(shell, left, operator, right, (text) => calculate(text, variables)));
    const match = compileLongest(translate(right, "extended", true), shell.options.has("nocasematch") ? "i" : "").exec(
      left,
    );
    variables.setArray(
      "BASH_REMATCH",
      Array.from(match ?? [], (value) => ({ value: value ?? "" })),
    );
    return Number(!match);
  });
}

export const test: Builtin = async (shell, given, name) => {
  const fail = (message: string): never => {
    throw new Failure(message, 2);
  };
  const args = [...given];
  if (name === "[" && args.pop() !== "]") fail("missing `]'");
  const toNumber = (text: string) =>
    /^\s*[-+]?\d+\s*$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)
      ? BigInt(text)
      : fail(`${text}: integer expression expected`);
  const take = () => args.shift() ?? fail("argument expected");
  const accept = (word: string) => args[0] === word && args.shift();

  const term = async (): Promise<boolean> => {
    if (accept("!")) return !(await term());
    if (accept("(")) {
      const value = await (args.indexOf(")") < 4 && args.indexOf(")") > 0 ? counted(args.indexOf(")")) : either());
      return accept(")") ? value : fail("`)' expected");
    }
    if (args.length > 2 && BINARY.test(args[1] as string)) return binary(shell, take(), take(), take(), toNumber);
    return args.length > 1 && UNARY.test(args[0] as string) ? unary(shell, take(), take()) : take() !== "";
  };
  const both = async (): Promise<boolean> => [await term(), !accept("-a") || (await both())].every(Boolean);
  const either = async (): Promise<boolean> => [await both(), accept("-o") && (await either())].some(Boolean);
  /** Up to four arguments are read by their number. */
  const counted = async (count: number): Promise<boolean> => {
    const [first = "", second = ""] = args;
    if (count < 2) return count === 1 && take() !== "";
    if (count === 3 && BINARY.test(second)) return binary(shell, take(), take(), take(), toNumber);
    if (count === 3 && /^-[ao]$/.test(second))
      return [take(), take(), take()][second === "-a" ? "every" : "some"]((word, at) =>
        at !== 1 ? word : second === "-a",
      );
    if (count <= 4 && accept("!")) return !(await counted(count - 1));
    if (count === 2)
      return UNARY.test(first) ? unary(shell, take(), take()) : fail(`${first}: unary operator expected`);
    if (count <= 4 && args[count - 1] === ")" && accept("(")) return counted(count - 2).finally(take);
    return count === 3 ? fail(`${second}: binary operator expected`) : either();
  };
  const holds = await counted(args.length);
  return args.length > 0 ? fail("too many arguments") : Number(!holds);
};
