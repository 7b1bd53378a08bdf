import { codeOf } from "../../../common/errors.js";
import { decode, encode } from "../../process/text.js";

/** Emscripten numbers errors as WASI does. */
// biome-ignore format: a table
const ERRNO: Record<string, number> = {
  EACCES: 2, EAGAIN: 6, EBADF: 8, ECHILD: 12, EEXIST: 20, EINVAL: 28, EIO: 29, EISDIR: 31, ELOOP: 32, EMFILE: 33,
  ENAMETOOLONG: 37, ENETUNREACH: 40, ENODEV: 43, ENOENT: 44, ENOMEM: 48, ENOSPC: 51, ENOSYS: 52, ENOTDIR: 54,
  ENOTEMPTY: 55, ENOTTY: 59, EPERM: 63, EPIPE: 64, ERANGE: 68, EROFS: 69, ESPIPE: 70, ESRCH: 71,
};

type Call = (...args: never[]) => unknown;

/** Turns thrown system errors into results: negative for Emscripten's own calls, positive for those of WASI. */
export function withErrno(sign: 1 | -1, calls: Record<string, Call>): Record<string, Call> {
  const guard =
    (call: Call): Call =>
    (...args) => {
      try {
        return call(...args) ?? 0;
      } catch (error) {
        const code = codeOf(error);
        if (!code) throw error;
        return sign * (ERRNO[code] ?? (ERRNO.EIO as number));
      }
    };
  return Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, guard(call)]));
}

export interface PythonExports {
  memory: WebAssembly.Memory & { grow(pages: number): number };
  malloc(size: number): number;
  emscripten_builtin_memalign(alignment: number, size: number): number;
  _emscripten_stack_restore(top: number): void;
  fflush(stream: number): void;
  __wasm_call_ctors(): void;
  __main_argc_argv(count: number, vector: number): number;
  __indirect_function_table: {
    get(index: number): (...args: number[]) => number;
    set(index: number, call: unknown): void;
  };
}

/** The interpreter's memory. */
export class Heap {
  exports!: PythonExports;
  #bytes = Buffer.alloc(0);

  /** Growing the memory leaves the old view empty. */
  get bytes(): Buffer {
    if (this.#bytes.length === 0) this.#bytes = Buffer.from(this.exports.memory.buffer);
    return this.#bytes;
  }

  view(address: number, length: number): Buffer {
    return this.bytes.subarray(address, address + length);
  }

  int(address: number): number {
    return this.bytes.readInt32LE(address);
  }

  setInts(address: number, ...values: number[]): void {
    for (const [index, value] of values.entries()) this.bytes.writeInt32LE(value | 0, address + 4 * index);
  }

  setLong(address: number, value: number): void {
    this.bytes.writeBigInt64LE(BigInt(Math.floor(value)), address);
  }

  text(address: number): string {
    return decode(this.bytes.subarray(address, this.bytes.indexOf(0, address)));
  }

  /** Gives the length with the closing zero. */
  setText(address: number, text: string): number {
    return encode(`${text}\0`).copy(this.bytes, address);
  }

  newText(text: string): number {
    const address = this.exports.malloc(encode(text).length + 1);
    this.setText(address, text);
    return address;
  }
}
