import { Failure, refuse } from "../process/process.js";
import { encode } from "../process/text.js";
import { calculate, calculateIndex } from "./arithmetic.js";

export interface Variable {
  /** Undefined for one that is only declared. */
  value?: string | Elements;
  /** The letters of `declare`. */
  flags: string;
}

/** A variable or an element. The index has had its `$` expansions. */
export interface Reference {
  name: string;
  index?: string;
  /** The index was quoted or expanded, so even "@" names one element. */
  isKey?: boolean;
}

/** An element of `(a [5]=b [6]+=c)`. */
export interface Item {
  value: string;
  index?: string;
  appends?: boolean;
}

/** A function's locals, or the assignments before a command. */
export class Scope extends Map<string, Variable> {
  isTemporary = false;
}

export const isName = (text: string): boolean => /^[a-z_]\w*$/i.test(text);

export function splitReference(text: string): Reference | undefined {
  const [, name, index] = /^([a-z_]\w*)(?:\[(.+)\])?$/is.exec(text) ?? [];
  return name ? { name, index } : undefined;
}

/** Bash lists an associative array by the low ten bits of each key's FNV-1 hash, and the newest first among equals. */
const bucketOf = (key: string) =>
  new Int8Array(encode(key)).reduce((hash, byte) => Math.imul(hash, 16_777_619) ^ byte, 2_166_136_261) & 1023;

export class Elements extends Map<string, string> {
  /** One past the highest index. */
  end = 0;

  static of(values: string[]): Elements {
    return Object.assign(new Elements(values.map((value, index) => [String(index), value])), { end: values.length });
  }
}

export function entriesOf(variable: Variable | undefined): [key: string, value: string][] {
  const { value, flags = "" } = variable ?? {};
  if (typeof value !== "object") return value === undefined ? [] : [["0", value]];
  const isAssociative = flags.includes("A");
  const ranked = Array.from(value, (entry) => ({ entry, rank: (isAssociative ? bucketOf : Number)(entry[0]) }));
  return (isAssociative ? ranked.reverse() : ranked).sort((a, b) => a.rank - b.rank).map(({ entry }) => entry);
}

/** The variables whose values the shell works out, and those whose assignment it must hear of. */
export interface Specials {
  read(name: string): Variable | undefined;
  /** Says whether that was all there is to do. */
  write(name: string, value: string): boolean;
  /** Throws under `set -u`. */
  unbound(name: string): void;
  /** Reports an error, and gives what to throw to end the shell. */
  fatal(message: string): unknown;
}

export class Variables {
  /** From the globals inwards. */
  readonly scopes: Scope[];
  readonly specials: Specials;

  constructor(specials: Specials, parent?: Variables) {
    this.specials = specials;
    const copy = ([name, { value, flags }]: [string, Variable]): [string, Variable] => [
      name,
      { flags, value: typeof value === "object" ? Object.assign(new Elements(value), value) : value },
    ];
    this.scopes = parent?.scopes.map((scope) => Object.assign(new Scope(Array.from(scope, copy)), scope)) ?? [
      new Scope(),
    ];
  }

  /** It does not follow a name reference. */
  find(name: string): Variable | undefined {
    return this.scopes.findLast((scope) => scope.has(name))?.get(name) ?? this.specials.read(name);
  }

  /** Makes a global if there is none. */
  ensure(name: string): Variable {
    return this.find(name) ?? (this.scopes[0]?.set(name, { flags: "" }).get(name) as Variable);
  }

  all(): Map<string, Variable> {
    return new Map(this.scopes.flatMap((scope) => [...scope]));
  }

  /** Follows name references. */
  resolve(reference: Reference, depth = 0): Reference {
    const { flags, value } = this.find(reference.name) ?? {};
    const target = flags?.includes("n") && typeof value === "string" && splitReference(value);
    if (!target) return reference;
    if (depth > 8) refuse("a circular name reference");
    if (target.index && (reference.index || /[$`"']/.test(target.index))) refuse("this reference to an element");
    return this.resolve({ name: target.name, index: reference.index ?? target.index }, depth + 1);
  }

  get(given: string, givenIndex?: string): string | undefined {
    const { name, index } = this.resolve({ name: given, index: givenIndex });
    const variable = this.find(name);
    const key = this.#keyOf(variable, index);
    return typeof variable?.value === "object" ? variable.value.get(key) : key === "0" ? variable?.value : undefined;
  }

  set(given: string, text: string, givenIndex?: string, appends = false): void {
    const { name, index } = this.resolve({ name: given, index: givenIndex });
    if (this.specials.write(name, text)) return;
    const variable = this.#writable(name);
    const { flags } = variable;
    const key = this.#keyOf(variable, index);
    if (index === "" || (key.startsWith("-") && !flags.includes("A")))
      throw new Failure(`${name}[${index}]: bad array subscript`);
    if (flags.includes("n") && !splitReference(text)) throw new Failure(`\`${text}': not a valid identifier`);
    const elements = index !== undefined || /a/i.test(flags) ? this.toArray(variable) : undefined;
    const old = (appends && (elements ? elements.get(key) : (variable.value as string))) || "";
    let value = flags.includes("i") ? String(calculate(old, this) + calculate(text, this)) : old + text;
    if (/[lu]/.test(flags)) value = flags.includes("l") ? value.toLowerCase() : value.toUpperCase();
    if (!elements) variable.value = value;
    else elements.set(key, value).end = Math.max(elements.end, Number(key) + 1 || 0);
  }

  setArray(given: string, items: Item[], appends = false): void {
    const { name } = this.resolve({ name: given });
    const variable = this.#writable(name);
    if (!appends) variable.value = undefined;
    let next = this.toArray(variable).end;
    const isAssociative = variable.flags.includes("A");
    if (isAssociative && items[0]?.index === undefined) {
      for (let at = 0; at < items.length; at += 2) this.set(name, items[at + 1]?.value ?? "", items[at]?.value);
      return;
    }
    for (const { value, index, appends } of items) {
      if (isAssociative && (index === undefined || appends)) refuse("this element of an associative array");
      const key = index === undefined ? String(next) : this.#keyOf(variable, index);
      this.set(name, value, key, appends);
      next = Number(key) + 1;
    }
  }

  toArray(variable: Variable): Elements {
    if (!/a/i.test(variable.flags)) variable.flags += "a";
    if (typeof variable.value !== "object")
      variable.value = Elements.of(variable.value === undefined ? [] : [variable.value]);
    return variable.value;
  }

  unset({ name, index }: Reference): void {
    const scope = this.scopes.findLast((each) => each.has(name));
    const variable = this.find(name);
    if (variable?.flags.includes("r")) throw new Failure(`${name}: cannot unset: readonly variable`);
    if (index !== undefined && typeof variable?.value === "object") {
      const elements = variable.value;
      if (/^[@*]$/.test(index) && variable.flags.includes("a")) variable.value = new Elements();
      const key = variable.value === elements ? this.#keyOf(variable, index) : "";
      if (key.startsWith("-") && variable.flags.includes("a")) throw new Failure(`[${index}]: bad array subscript`);
      if (elements.delete(key) && Number(key) === elements.end - 1) {
        const isDense = elements.has(String(Number(key) - 1));
        elements.end = isDense ? Number(key) : Number(entriesOf(variable).at(-1)?.[0] ?? -1) + 1;
      }
    } else if (variable && this.#keyOf(variable, index) !== "0") throw new Failure(`${name}: not an array variable`);
    else if (scope && scope === this.locals) scope.set(name, { flags: "" });
    else scope?.delete(name);
  }

  /** Those of the running function. */
  get locals(): Scope | undefined {
    return this.scopes.findLast((scope, depth) => depth > 0 && !scope.isTemporary);
  }

  async within<Value>(scope: Scope, run: () => Promise<Value>): Promise<Value> {
    this.scopes.push(scope);
    return run().finally(() => this.scopes.pop());
  }

  environment(): Record<string, string> {
    const env: Record<string, string> = {};
    for (const scope of this.scopes)
      for (const [name, { flags, value }] of scope)
        if (flags.includes("x") && typeof value === "string") env[name] = value;
    return env;
  }

  #writable(name: string): Variable {
    const variable = this.ensure(name);
    if (variable.flags.includes("r")) throw new Failure(`${name}: readonly variable`);
    return variable;
  }

  #keyOf(variable: Variable | undefined, index: string | undefined): string {
    if (index === undefined || variable?.flags.includes("A")) return index ?? "0";
    const number = Number(calculateIndex(index, this));
    if (!Number.isSafeInteger(number)) refuse("so large an index");
    return String(number < 0 && typeof variable?.value === "object" ? number + variable.value.end : number);
  }
}
