// Shell arithmetic, with 64 bits.
import { Failure, refuse } from "../process/process.js";
import type { Variables } from "./variables.js";

type Lazy = () => bigint;

const TOKEN =
  /\d[\w#@]*|[a-z_]\w*(?:\[(?:[^[\]]|\[[^\]]*\])*\])?|(?<=(?:\b[a-z_]\w*|\])\s*)(?:\+\+|--)|(?:\+\+|--)(?=\s*[a-z_])|\*\*|&&|\|\||<<=?|>>=?|[-+*/%&|^<>=!]=|\S/gi;
const ASSIGNMENT = /^(?:[-+*/%&|^]|<<|>>)?=$/;
const DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ@_";
const MAX_DEPTH = 100;
/** From the loosest to the tightest. */
const LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", "**"].map((level) =>
  level.split(" "),
);
const OPERATORS: Record<string, (a: bigint, b: bigint) => bigint | boolean> = {
  "|": (a, b) => a | b,
  "^": (a, b) => a ^ b,
  "&": (a, b) => a & b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "<<": (a, b) => a << (b & 63n),
  ">>": (a, b) => a >> (b & 63n),
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / (b || fail("division by 0")),
  "%": (a, b) => a % (b || fail("division by 0")),
  "**": (a, b) => (b < 0n || b > 65_536n ? fail("exponent out of range") : a ** b),
};

/** An expanded key may hold brackets and quotes, which must not be read as syntax. No command can hold a NUL. */
export const sealKey = (key: string) => `\0${Buffer.from(key, "utf16le").toString("hex")}`;
const openKey = (index: string) =>
  index.startsWith("\0") ? Buffer.from(index.slice(1), "hex").toString("utf16le") : index.replace(/^'(.*)'$/s, "$1");

function fail(reason: string): never {
  throw new Failure(reason);
}

const apply = (operator: string, a: bigint, b: bigint) => BigInt.asIntN(64, BigInt(OPERATORS[operator]?.(a, b) ?? b));

function literal(text: string): bigint {
  const [, prefix = "", digits = ""] = /^([1-9]\d*#|0[xX]|0)?(.*)$/.exec(text) ?? [];
  const base = prefix.endsWith("#") ? Number.parseInt(prefix, 10) : prefix.length === 2 ? 16 : prefix ? 8 : 10;
  if (base < 2 || base > 64 || text.endsWith("#")) fail("invalid arithmetic base");
  return [...(base <= 36 ? digits.toLowerCase() : digits)].reduce((value, digit) => {
    const worth = DIGITS.indexOf(digit);
    return worth < 0 || worth >= base
      ? fail("value too great for base")
      : BigInt.asIntN(64, value * BigInt(base) + BigInt(worth));
  }, 0n);
}

/** A fault in an index ends the shell. */
export function calculateIndex(text: string, variables: Variables, depth = 0): bigint {
  try {
    return calculate(text, variables, depth);
  } catch (error) {
    throw error instanceof Failure ? variables.specials.fatal(`${text}: ${error.message}`) : error;
  }
}

/** `text` has had its `$` expansions already. */
export function calculate(text: string, variables: Variables, depth = 0): bigint {
  if (/^(0|-?[1-9]\d{0,17})$/.test(text)) return BigInt(text);
  if (depth > MAX_DEPTH) fail("expression recursion level exceeded");
  const tokens = text.match(TOKEN)?.reverse() ?? [];
  const accept = (...wanted: string[]) => (wanted.includes(tokens.at(-1) ?? "") ? tokens.pop() : undefined);
  const syntaxError = () => fail(`syntax error in expression (error token is "${tokens.toReversed().join("")}")`);
  const isVariable = (token = "") => /^[a-z_]/i.test(token);

  /** Gives a variable's value, after `change` if there is one. */
  const access = (token: string, change?: (read: Lazy) => bigint): bigint => {
    const [, name = "", index] = /^(\w+)(?:\[(.*)\])?$/s.exec(token) ?? [];
    const target = variables.find(variables.resolve({ name }).name);
    const isPlain = index === undefined || target?.flags.includes("A");
    if (!isPlain && /[$`]/.test(index)) refuse("an expansion in an index that is itself a value");
    const key = isPlain ? index && openKey(index) : String(calculateIndex(index, variables, depth + 1));
    const read = () => {
      if (target?.value === undefined) variables.specials.unbound(name);
      return calculate(variables.get(name, key) ?? "", variables, depth + 1);
    };
    const value = change ? change(read) : read();
    if (change) variables.set(name, String(value), key);
    return value;
  };

  const operand = (): Lazy => {
    const token = tokens.pop() ?? fail("syntax error: operand expected");
    if (token === "(") {
      const inner = sequence();
      return accept(")") ? inner : syntaxError();
    }
    if (/^\d/.test(token)) return () => literal(token);
    if (/^(\+\+|--)$/.test(token) && isVariable(tokens.at(-1))) {
      const name = tokens.pop() as string;
      return () => access(name, (read) => apply(token.charAt(0), read(), 1n));
    }
    if (/^[-+!~]$/.test(token)) {
      const inner = operand();
      return () => (token === "!" ? BigInt(!inner()) : token === "~" ? ~inner() : token === "-" ? -inner() : inner());
    }
    if (!isVariable(token)) fail(`syntax error: operand expected (error token is "${token}")`);
    const step = { "++": 1n, "--": -1n }[accept("++", "--") ?? ""];
    return step ? () => access(token, (read) => read() + step) - step : () => access(token);
  };

  const binary = (level: number): Lazy => {
    const operators = LEVELS[level];
    if (!operators) return operand();
    let result = binary(level + 1);
    for (let found = accept(...operators); found; found = accept(...operators)) {
      const [operator, left, right] = [found, result, binary(found === "**" ? level : level + 1)];
      if (operator === "||") result = () => BigInt(Boolean(left() || right()));
      else if (operator === "&&") result = () => BigInt(Boolean(left() && right()));
      else result = () => apply(operator, left(), right());
    }
    return result;
  };

  const assignment = (): Lazy => {
    if (isVariable(tokens.at(-1)) && ASSIGNMENT.test(tokens.at(-2) ?? "")) {
      const [name = "", operator = "", value] = [tokens.pop(), tokens.pop()?.slice(0, -1), assignment()];
      return () => access(name, (read) => (operator ? apply(operator, read(), value()) : value()));
    }
    const test = binary(0);
    if (!accept("?")) return test;
    const [yes, no] = [sequence(), accept(":") ? assignment() : syntaxError()];
    return () => (test() ? yes() : no());
  };

  const sequence = (): Lazy => {
    const steps = [assignment()];
    while (accept(",")) steps.push(assignment());
    return () => steps.reduce((_, step) => step(), 0n);
  };

  if (tokens.length === 0) return 0n;
  const whole = sequence();
  return tokens.length > 0 ? syntaxError() : whole();
}
