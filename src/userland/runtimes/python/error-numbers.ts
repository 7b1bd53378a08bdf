// This build of CPython numbers errors as WASI does, and programs expect the numbers of Linux. Every OSError comes from
// one constructor, so that is where they change. The offsets are those of CPython 3.13 on wasm32.
import type { Heap } from "./heap.js";

const TYPE_CONSTRUCTOR = 156;
const TUPLE_SIZE = 8;
const TUPLE_ITEMS = 12;
const STRING_TEXT = 20;
const ERROR_ARGUMENTS = 12;
const ERROR_NUMBER = 36;
/** Small numbers are one array of objects that are never freed, so one can take another's place uncounted. */
const NUMBER_BYTES = 16;

/** A table takes only Wasm functions. This module exports its import `e.f`, which has three numbers in and one out. */
const ADAPTER = Buffer.from("0061736d0100000001080160037f7f7f017f02070101650166000007050101660000", "hex");

/** `osError` and `zero` are the addresses of those objects. Each line of `errors` is Linux's number, WASI's and the text. */
export function renumberErrors(heap: Heap, osError: number, zero: number, errors: string): void {
  const rows = [...errors.matchAll(/^(\d+) (\d+) (.*)$/gm)].map(([, linux, wasi, text]) => ({
    linux: zero + NUMBER_BYTES * Number(linux),
    wasi: zero + NUMBER_BYTES * Number(wasi),
    text,
  }));
  const table = heap.exports.__indirect_function_table;
  const index = heap.int(osError + TYPE_CONSTRUCTOR);
  const construct = table.get(index);

  function f(type: number, args: number, keywords: number): number {
    if (heap.int(args + TUPLE_SIZE) < 2) return construct(type, args, keywords);
    const number = heap.int(args + TUPLE_ITEMS);
    const text = heap.text(heap.int(args + TUPLE_ITEMS + 4) + STRING_TEXT);
    // C code gives WASI's number with the text for it. Any other number is a program's, and so Linux's.
    const row = rows.find((it) => it.wasi === number && it.text === text) ?? rows.find((it) => it.linux === number);
    if (!row) return construct(type, args, keywords);

    // The constructor picks a subclass, such as FileNotFoundError, by WASI's number.
    heap.setInts(args + TUPLE_ITEMS, row.wasi);
    const error = construct(type, args, keywords);
    heap.setInts(args + TUPLE_ITEMS, row.linux);
    if (error && heap.int(error + ERROR_NUMBER) === row.wasi) {
      heap.setInts(error + ERROR_NUMBER, row.linux);
      heap.setInts(heap.int(error + ERROR_ARGUMENTS) + TUPLE_ITEMS, row.linux);
    }
    return error;
  }

  table.set(index, new WebAssembly.Instance(new WebAssembly.Module(ADAPTER), { e: { f } }).exports.f);
}
