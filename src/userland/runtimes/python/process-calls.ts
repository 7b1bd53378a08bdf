import { randomFillSync } from "node:crypto";
import { encode } from "../../process/text.js";
import type { Invocation } from "../interpreter.js";
import type { Kernel } from "../kernel/kernel.js";
import { type SpawnRequest, systemError } from "../kernel/types.js";
import type { Blocking } from "../threads/messages.js";
import { renumberErrors } from "./error-numbers.js";
import { type Heap, withErrno } from "./heap.js";

const PAGE_BYTES = 65_536;
const GROWTH = 1.2;
/** The most that this build of CPython declares. */
const MAX_HEAP_BYTES = 512 * 2 ** 20;
const STILL_RUNNING = 2 ** 16;
/** A smaller answer to a request is an error number. */
const FIRST_RESULT = 256;
const NO_SUCH_NAME = -2;

/** Unwinds the interpreter. */
export class Exit {
  constructor(readonly code: number) {}
}

/** The calls of Emscripten's C library that concern the process as a whole. */
export function processCalls(heap: Heap, kernel: Blocking<Kernel>, { env, pid, memoryBytes }: Invocation) {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const maxBytes = Math.min(memoryBytes, MAX_HEAP_BYTES);
  const exit = (code: number) => {
    throw new Exit(code);
  };
  const noNetwork = (result: number) => () => {
    kernel.refuse("the network (only curl can reach it)");
    return result;
  };

  /** What library/sitecustomize.py asks for through system(), which has nothing else to do. Each gives a number. */
  const requests: Record<string, (...args: string[]) => unknown> = {
    pid: () => pid,
    refuse: (what) => kernel.refuse(what),
    sleep: (ms) => void kernel.poll({ descriptors: [], children: [] }, Math.ceil(Number(ms))),
    link: (from, to) => kernel.link(from, to),
    kill: (child, signal) => kernel.kill(Number(child), Number(signal)),
    spawn(cwd, stdio, count, ...rest) {
      const pairs = rest.slice(Number(count)).map((pair) => pair.split(/=(.*)/s));
      const descriptors = stdio.split(" ").map(Number) as SpawnRequest["stdio"];
      return kernel.spawn({
        cwd,
        stdio: descriptors,
        argv: rest.slice(0, Number(count)),
        env: Object.fromEntries(pairs),
      });
    },
    wait(child, timeoutMs) {
      const { children } = kernel.poll({ descriptors: [], children: [Number(child)] }, Number(timeoutMs));
      if (children.length === 0) return STILL_RUNNING;
      const { exitCode, signal } = kernel.wait(Number(child));
      return signal ?? (exitCode & 255) << 8;
    },
    renumberErrors: (osError, zero, errors) => renumberErrors(heap, Number(osError), Number(zero), errors),
  };

  return {
    exit(code: number) {
      heap.exports.fflush(0);
      exit(code);
    },
    proc_exit: exit,
    _abort_js: () => exit(134),
    _emscripten_runtime_keepalive_clear() {},
    _Py_emscripten_runtime: () => 0,
    _Py_CheckEmscriptenSignals_Helper: () => 0,
    __call_sighandler: (handler: number, signal: number) => heap.exports.__indirect_function_table.get(handler)(signal),
    _setitimer_js(_timer: number, ms: number) {
      if (ms > 0) kernel.refuse("a timer signal");
    },
    getaddrinfo: noNetwork(NO_SUCH_NAME),
    ...withErrno(-1, {
      __syscall_socket() {
        noNetwork(0)();
        throw systemError("ENETUNREACH");
      },
    }),
    ...withErrno(1, {
      // The words come in hexadecimal, as they may hold any byte.
      _emscripten_system(address: number) {
        const [name = "", ...args] = heap
          .text(address)
          .split(" ")
          .map((word) => Buffer.from(word, "hex").toString());
        if (!Object.hasOwn(requests, name)) throw systemError("ENOSYS");
        return FIRST_RESULT + Number(requests[name]?.(...args) ?? 0);
      },
    }),
    random_get: (out: number, size: number) => void randomFillSync(heap.view(out, size)),
    environ_sizes_get(count: number, size: number) {
      heap.setInts(count, variables.length);
      heap.setInts(size, encode(variables.join("")).length + variables.length);
    },
    environ_get(vector: number, out: number) {
      let address = out;
      for (const [index, variable] of variables.entries()) {
        heap.setInts(vector + 4 * index, address);
        address += heap.setText(address, variable);
      }
    },
    emscripten_get_heap_max: () => maxBytes,
    emscripten_resize_heap(wanted: number) {
      if (wanted >>> 0 > maxBytes) return 0;
      const bytes = Math.min(maxBytes, Math.max(wanted, heap.bytes.length * GROWTH));
      heap.exports.memory.grow(Math.ceil((bytes - heap.bytes.length) / PAGE_BYTES));
      return 1;
    },
  };
}
