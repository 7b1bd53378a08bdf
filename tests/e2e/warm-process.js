// Runs the built command again and again in one process, as loading it costs more than most of what it does.
import { register } from "node:module";
import { PassThrough } from "node:stream";
import { pathToFileURL } from "node:url";
import { withInnerGuests } from "../support/inner-guest.js";

const [entry, endMark] = process.argv.slice(2);
const EMITTERS = [process, process.stdout, process.stderr];
let count = 0;
let isInner;

register("./warm-hooks.js", import.meta.url);
globalThis.chooseLauncher =
  (launch) =>
  (...args) =>
    (isInner ? withInnerGuests(launch) : launch)(...args);

const listeners = () =>
  EMITTERS.flatMap((emitter) =>
    emitter.eventNames().flatMap((name) => emitter.rawListeners(name).map((listener) => ({ emitter, name, listener }))),
  );

process.on("message", async ({ args, cwd, env, input, innerGuests }) => {
  isInner = innerGuests;
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
  process.chdir(cwd);
  process.argv.splice(1, Infinity, entry, ...args);
  Object.defineProperty(process, "stdin", { value: new PassThrough(), configurable: true });
  if (input !== undefined) process.stdin.end(input);
  const before = new Set(listeners().map(({ listener }) => listener));

  // A command has ended when its process would, so one that leaves a handle open still hangs its test.
  process.channel.unref();
  await import(`${pathToFileURL(entry)}?${count++}`);
  await new Promise((resolve) => process.once("beforeExit", resolve));

  for (const { emitter, name, listener } of listeners().filter(({ listener }) => !before.has(listener))) {
    if (name === "exit") listener();
    emitter.off(name, listener);
  }
  process.chdir("/");
  process.channel.ref();
  for (const stream of [process.stdout, process.stderr]) stream.write(`${endMark}${process.exitCode ?? 0}${endMark}`);
  process.exitCode = undefined;
});
