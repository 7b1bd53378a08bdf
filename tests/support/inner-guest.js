// A Wasm guest that runs in its host's process, as starting one costs more than most tests do. It is the built guest
// behind the real protocol, but has no boundary, so only a quick run uses it, and only in files that test something else.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { PassThrough } from "node:stream";
import { fileURLToPath } from "node:url";
import { runInThisContext } from "node:vm";

const BUNDLE = new URL("../../dist/guest/wasm/guest.js", import.meta.url);
const DEFAULT_MEMORY_MB = 4096;
const require = createRequire(BUNDLE);
const { localeCompare } = String.prototype;
let guest;

function loadGuest() {
  const start = runInThisContext(readFileSync(BUNDLE, "utf8"), { filename: fileURLToPath(BUNDLE) });
  return start(require, BUNDLE.href);
}

function launchHere(settings) {
  guest ??= loadGuest();
  const [toGuest, fromGuest] = [new PassThrough(), new PassThrough()];
  let platform;
  const start = (...args) => (platform = guest.startWasmPlatform(...args));
  const ended = guest.serveGuest(toGuest, fromGuest, start).then(async () => (await platform)?.stopProcesses());
  return {
    toGuest,
    fromGuest,
    platform: settings,
    imageId: `wasm-${require("cofferdam/package.json").version}`,
    explainExit: async () => "it was stopped",
    async kill() {
      toGuest.destroy();
      fromGuest.destroy();
      await ended;
      // A guest changes this, as it has its process to itself.
      String.prototype.localeCompare = localeCompare;
    },
  };
}

/** Stands in for `launchGuest`. Only a process can be held to a memory limit. */
export const withInnerGuests = (launchGuest) => (prefix, limits, settings) =>
  limits.memoryMb === DEFAULT_MEMORY_MB ? launchHere(settings) : launchGuest(prefix, limits, settings);
