// The commands that encode, sum up or show raw bytes.
import { createHash } from "node:crypto";
import { eachInput, openInput, openOutput, orFail, readText } from "../../process/files.js";
import type { Input } from "../../process/input.js";
import { parseOptions } from "../../process/options.js";
import { type Command, Failure, Unsupported } from "../../process/process.js";
import { escapeOf, joinLines, splitLines } from "../../process/text.js";
import { parseSize } from "../numbers.js";

const printable = (bytes: Buffer) => bytes.toString("latin1").replace(/[^ -~]/g, ".");
const rowsOf = (bytes: Buffer, width: number) =>
  Array.from({ length: Math.ceil(bytes.length / width) }, (_, row) => bytes.subarray(row * width, (row + 1) * width));

/** Reads no more than `limit` bytes, so that it also works on endless input. */
async function readUpTo(input: Input, limit = Number.POSITIVE_INFINITY): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for (let left = limit; left > 0; ) {
    const chunk = await input.read();
    if (!chunk) break;
    chunks.push(chunk.subarray(0, left));
    input.unread(chunk.subarray(left));
    left -= chunk.length;
  }
  return Buffer.concat(chunks);
}

/** md5sum, sha256sum and their kin. */
export const checksum: Command = async (process) => {
  const options = parseOptions(process.args, `c|check quiet status ${process.name === "shasum" ? "a=" : ""}`);
  const algorithm = process.name === "shasum" ? `sha${options.get("a") ?? 1}` : process.name.replace("sum", "");
  const digest = async (input: Input) => {
    const hash = createHash(algorithm);
    for await (const chunk of input) hash.update(chunk);
    return hash.digest("hex");
  };
  if (!options.has("c")) {
    return eachInput(process, options.operands, async (input, name) =>
      process.stdout.write(
        `${/[\\\n\r]/.test(name) ? "\\" : ""}${await digest(input)}  ${name.replaceAll("\\", "\\\\").replaceAll("\n", "\\n").replaceAll("\r", "\\r")}\n`,
      ),
    );
  }
  let failures = 0;
  const exitCode = await eachInput(process, options.operands, async (list) => {
    for (const line of splitLines(await readText(list))) {
      const [, expected, name = ""] = /^([\da-f]+) [ *]?(.*[^\r])\r?$/i.exec(line) ?? [];
      if (expected?.length !== createHash(algorithm).digest("hex").length)
        throw new Unsupported("a line that is not a sum and a name");
      let verdict = "FAILED open or read";
      await eachInput(process, [name], async (input) => {
        verdict = (await digest(input)) === expected?.toLowerCase() ? "OK" : "FAILED";
      });
      failures += Number(verdict !== "OK");
      if (!options.has("status") && !(options.has("quiet") && verdict === "OK"))
        await process.stdout.write(`${name}: ${verdict}\n`);
    }
  });
  if (failures > 0 && !options.has("status"))
    process.warn(`WARNING: ${failures} computed checksum${failures > 1 ? "s" : ""} did NOT match`);
  return exitCode || Number(failures > 0);
};

export const base64: Command = (process) => {
  const options = parseOptions(process.args, "d|decode w|wrap=");
  const width = options.number("w") ?? 76;
  return eachInput(process, options.operands, async (input) => {
    const bytes = await input.readAll();
    if (!options.has("d")) {
      const text = bytes.toString("base64");
      return process.stdout.write(width > 0 ? joinLines(text.match(new RegExp(`.{1,${width}}`, "g")) ?? []) : text);
    }
    const text = bytes.toString("latin1").replaceAll("\n", "");
    const [valid = ""] = /^[A-Za-z\d+/=]*/.exec(text) ?? [];
    await process.stdout.write(Buffer.concat(valid.split(/=+/).map((part) => Buffer.from(part, "base64"))));
    if (valid !== text || text.length % 4 !== 0) throw new Failure("invalid input");
  });
};

export const od: Command = (process) => {
  const options = parseOptions(process.args, "A|address-radix= t|format= c b x N|read-bytes= j|skip-bytes= v w|width?");
  const types = options.given.flatMap(({ name, value }) => ({ t: value, c: "c", b: "o1", x: "x2" })[name] ?? []);
  const formats = (types.length > 0 ? types : ["o2"]).map(odFormat);
  const perByte = Math.max(...formats.map(({ size, digits }) => (digits + 1) / size));
  const radix = { o: 8, d: 10, x: 16 }[options.get("A") ?? "o"];
  const address = (offset: number) => (radix ? offset.toString(radix).padStart(radix === 16 ? 6 : 7, "0") : "");
  const [width, skip] = [Number(options.get("w")) || 16, parseSize(options.get("j") ?? "0")];
  if (options.operands.length > 1) throw new Unsupported("more than one file");
  if (!/^([1-9]\d*)?$/.test(options.get("w") ?? "") || options.operands[0]?.startsWith("+"))
    throw new Unsupported("this width or offset");
  return eachInput(process, options.operands, async (input) => {
    if ((await readUpTo(input, skip)).length < skip) throw new Failure("cannot skip past end of combined input");
    const bytes = await readUpTo(input, options.has("N") ? parseSize(options.get("N") ?? "") : undefined);
    const lines: string[] = [];
    for (const [index, row] of rowsOf(bytes, width).entries()) {
      if (!options.has("v") && index > 0 && row.equals(bytes.subarray((index - 1) * width, index * width))) {
        if (lines.at(-1) !== "*") lines.push("*");
        continue;
      }
      for (const [at, { size, show, withText }] of formats.entries()) {
        const cells = rowsOf(row, size)
          .map((unit) => show(unit).padStart(perByte * size))
          .join("");
        const label = address(skip + index * width);
        lines.push(
          (at === 0 ? label : " ".repeat(label.length)) +
            (withText ? `${cells.padEnd(perByte * width)}  >${printable(row)}<` : cells),
        );
      }
    }
    await process.stdout.write(joinLines(radix ? [...lines, address(skip + bytes.length)] : lines));
  });
};

function odFormat(type: string) {
  const [, kind, bytes = "1", withText] = /^(?:c|([oux])([124]))(z?)$/.exec(type) ?? [];
  if (withText === undefined) throw new Unsupported(`the type ${type}`);
  const size = Number(bytes);
  const radix = kind === "x" ? 16 : kind === "u" ? 10 : 8;
  const digits = (256 ** size - 1).toString(radix).length;
  const show = (unit: Buffer) => {
    const value = unit.readUIntLE(0, unit.length);
    const named = value === 0 ? "\\0" : escapeOf(value);
    const character = value >= 32 && value < 127 ? String.fromCharCode(value) : named;
    return (!kind && character) || value.toString(radix).padStart(kind === "u" ? 0 : digits, "0");
  };
  return { size, digits, show, withText };
}

export const xxd: Command = (process) => {
  const options = parseOptions(
    process.args.map((arg) => arg.replace(/^-ps$/, "-p")),
    "p r l= s= c= g=",
  );
  const width = options.number("c") || (options.has("p") ? 30 : 16);
  const group = options.number("g") ?? 2;
  if (options.operands.length > 1 || (options.has("r") && !options.has("p"))) throw new Unsupported("this use");
  return eachInput(process, options.operands, async (input) => {
    if (options.has("r")) return process.stdout.write(Buffer.from((await readText(input)).replace(/\s/g, ""), "hex"));
    const skipped = (await readUpTo(input, Number(options.get("s") ?? 0))).length;
    const lines = rowsOf(await readUpTo(input, options.has("l") ? Number(options.get("l")) : undefined), width).map(
      (row, index) => {
        if (options.has("p")) return row.toString("hex");
        const cells = rowsOf(row, group)
          .map((unit) => unit.toString("hex"))
          .join(" ");
        return `${(skipped + index * width).toString(16).padStart(8, "0")}: ${cells.padEnd(width * 2 + Math.ceil(width / group))} ${printable(row)}`;
      },
    );
    await process.stdout.write(joinLines(lines));
  });
};

export const dd: Command = async (process) => {
  const settings = new Map(process.args.map((arg) => arg.split(/=(.*)/s, 2) as [string, string]));
  const unknown = [...settings.keys()].find((name) => !/^(if|of|bs|count|skip|status)$/.test(name));
  if (unknown) throw new Unsupported(`the operand ${unknown}`);
  const size = parseSize(settings.get("bs") ?? "512");
  const blocks = (name: string) => (settings.has(name) ? parseSize(settings.get(name) ?? "") * size : undefined);
  const [from, to] = [settings.get("if") ?? "-", settings.get("of") ?? "/dev/stdout"];
  const input = orFail(`failed to open '${from}'`, () => openInput(process, from));
  const output = orFail(`failed to open '${to}'`, () => openOutput(process, to));
  let copied = 0;
  try {
    await readUpTo(input, blocks("skip") ?? 0);
    for (const limit = blocks("count") ?? Number.POSITIVE_INFINITY; copied < limit; ) {
      const chunk = await readUpTo(input, Math.min(limit - copied, 2 ** 20));
      if (chunk.length === 0) break;
      await output.write(chunk);
      copied += chunk.length;
    }
  } finally {
    output.close();
  }
  const records = `${Math.floor(copied / size)}+${Number(copied % size > 0)} records`;
  if (settings.get("status") !== "none")
    await process.stderr.write(`${records} in\n${records} out\n${copied} bytes copied\n`);
  return 0;
};

export const iconv: Command = (process) => {
  const options = parseOptions(process.args, "f|from-code= t|to-code=");
  const [from, to] = ["f", "t"].map((side): BufferEncoding => {
    const name = (options.get(side) ?? "utf8").toLowerCase().replace(/[-_]/g, "").replace("iso88591", "latin1");
    if (name !== "utf8" && name !== "latin1" && name !== "utf16le")
      throw new Unsupported(`the encoding ${options.get(side)}`);
    return name;
  });
  return eachInput(process, options.operands, async (input) => {
    const bytes = await input.readAll();
    const text = bytes.toString(from);
    const result = Buffer.from(text, to);
    if (!Buffer.from(text, from).equals(bytes) || result.toString(to) !== text)
      throw new Failure("illegal input sequence");
    await process.stdout.write(result);
  });
};
