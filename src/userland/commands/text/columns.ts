// The commands that set the lines of several files side by side.
import { openOrFail, readText } from "../../process/files.js";
import { parseOptions } from "../../process/options.js";
import { type Command, Failure, type Process, Unsupported } from "../../process/process.js";
import { compareText, decode, encode, joinLines, rawByte, splitLines } from "../../process/text.js";
import { expandEscapes } from "../format.js";
import { escapeText } from "../patterns.js";

async function readPair(process: Process, operands: string[]): Promise<[string[], string[]]> {
  const [left, right, extra] = operands;
  if (left === undefined || right === undefined || extra) throw new Failure("expected two files");
  return [
    splitLines(await readText(openOrFail(process, left))),
    splitLines(await readText(openOrFail(process, right))),
  ];
}

export const paste: Command = async (process) => {
  const options = parseOptions(process.args, "s|serial d|delimiters=");
  const delimiters = Array.from(encode(expandEscapes(options.get("d") ?? "\t")), (byte) => (byte ? rawByte(byte) : ""));
  const row = (cells: string[]) =>
    cells.map((cell, at) => (at > 0 ? (delimiters[(at - 1) % delimiters.length] ?? "") : "") + cell).join("");
  const inputs = (options.operands.length > 0 ? options.operands : ["-"]).map((name) => openOrFail(process, name));
  const rows: string[] = [];
  if (options.has("s")) for (const input of inputs) rows.push(row(splitLines(await readText(input))));
  while (!options.has("s")) {
    const cells: string[] = [];
    for (const input of inputs) cells.push(decode(await input.readThrough(10)));
    if (!cells.some(Boolean)) break;
    rows.push(row(cells.map((cell) => cell.replace("\n", ""))));
  }
  await process.stdout.write(joinLines(rows));
  return 0;
};

/** Both commands need sorted files, but check only the lines that they read after one had no partner. */
function warnOfDisorder(process: Process, keys: string[][], lastRead: number[]): number {
  const at = keys.findIndex((list, side) =>
    list.some((key, index) => index > (lastRead[side] as number) && key < (list[index - 1] as string)),
  );
  if (at >= 0) process.warn(`file ${at + 1} is not in sorted order`);
  return Number(at >= 0);
}

export const comm: Command = async (process) => {
  const options = parseOptions(process.args, "1 2 3 nocheck-order");
  const [left, right] = await readPair(process, options.operands);
  const columns = ["1", "2", "3"].filter((column) => !options.has(column));
  const rows: string[] = [];
  let lastRead: number[] | undefined;
  // A file's last line is checked again at its end.
  const before = (at: number, { length }: string[]) => (at === length - 1 ? Math.max(0, at - 1) : at);
  for (let [l, r] = [0, 0]; l < left.length || r < right.length; ) {
    const [a, b] = [left[l], right[r]];
    const order = a === undefined ? 1 : b === undefined ? -1 : compareText(a, b);
    const indent = columns.indexOf(order < 0 ? "1" : order > 0 ? "2" : "3");
    if (indent >= 0) rows.push("\t".repeat(indent) + (order > 0 ? b : a));
    if (order !== 0) lastRead ??= [before(l, left), before(r, right)];
    [l, r] = [l + Number(order <= 0), r + Number(order >= 0)];
  }
  await process.stdout.write(joinLines(rows));
  return lastRead && !options.has("nocheck-order") ? warnOfDisorder(process, [left, right], lastRead) : 0;
};

export const join: Command = async (process) => {
  const options = parseOptions(process.args, "t= 1= 2= j= a= v= nocheck-order");
  const separator = options.get("t");
  if (separator && separator.length > 1) throw new Unsupported("this separator");
  const [left = [], right = []] = (await readPair(process, options.operands)).map((lines, side) =>
    lines.map((line) => {
      const rest = separator === undefined ? (line.match(/[^ \t]+/g) ?? []) : line.split(separator || "\n");
      const [key = ""] = rest.splice((options.number(String(side + 1)) ?? options.number("j") ?? 1) - 1, 1);
      return { key, rest };
    }),
  );
  const unpaired = [...options.all("a"), ...options.all("v")];
  const rows: string[][] = [];
  let lastRead: number[] | undefined;
  for (let [l, r] = [0, 0]; l < left.length || r < right.length; ) {
    const [a, b] = [left[l], right[r]];
    if (a && a.key === b?.key) {
      const start = r;
      while (right[r]?.key === a.key) r += 1;
      for (; left[l]?.key === a.key; l++) {
        for (const { rest } of options.has("v") ? [] : right.slice(start, r))
          rows.push([a.key, ...(left[l]?.rest ?? []), ...rest]);
      }
      continue;
    }
    const isLeft = a !== undefined && (!b || a.key < b.key);
    const row = isLeft ? left[l++] : right[r++];
    if (row && unpaired.includes(isLeft ? "1" : "2")) rows.push([row.key, ...row.rest]);
    if (a && b) lastRead ??= [l, r];
  }
  await process.stdout.write(joinLines(rows.map((row) => row.join(separator ?? " "))));
  const keys = [left, right].map((side) => side.map(({ key }) => key));
  return lastRead && !options.has("nocheck-order") ? warnOfDisorder(process, keys, lastRead) : 0;
};

export const column: Command = async (process) => {
  const options = parseOptions(process.args, "t|table s|separator= o|output-separator=");
  if (!options.has("t")) throw new Unsupported("anything but a table (-t)");
  const separators = options.get("s");
  const separator = separators ? new RegExp(`[${escapeText(separators)}]`) : /\s+/;
  const rows: string[][] = [];
  for (const name of options.operands.length > 0 ? options.operands : ["-"]) {
    const lines = splitLines(await readText(openOrFail(process, name))).filter((line) => line.trim());
    for (const line of lines) rows.push((separators ? line : line.trim()).split(separator));
  }
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const padded = (cell: string, at: number, row: string[]) =>
    at < row.length - 1 ? cell.padEnd(widths[at] ?? 0) : cell;
  await process.stdout.write(joinLines(rows.map((row) => row.map(padded).join(options.get("o") ?? "  "))));
  return 0;
};
