// Starts the built command as a user would: as a process of its own, on pipes or on a pseudo-terminal.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { describe, expect, onTestFinished, vi } from "vitest";
import { startScriptedApi } from "../support/scripted-api.js";
import { isThorough } from "../support/thorough.js";
import { runWarm } from "./warm-command.js";

export const CLI = resolve("dist/cli.js");

export const until = (condition) => vi.waitFor(condition, { timeout: 90_000, interval: 20 });

/** Node reads all extra certificates as it starts, and no server of a test's needs the developer's. */
export const UNSET = { NO_COLOR: undefined, FORCE_COLOR: undefined, CI: undefined, NODE_EXTRA_CA_CERTS: undefined };
/** Node, a library or the command reads these only as it loads. */
const READ_EARLY = /^(NODE_|DOCKER_|HOME$|USERPROFILE$|COFFERDAM_DEBUG$|(NO|FORCE)_COLOR$|CI$|TERM$|TZ$|LANG$|LC_)/;

function watch(program, args, { cwd, env, input, uid, gid }) {
  const child = spawn(program, args, { cwd, uid, gid, env: { ...process.env, ...UNSET, ...env } });
  onTestFinished(() => child.kill("SIGKILL"));
  const chunks = { stdout: [], stderr: [] };
  for (const lane of ["stdout", "stderr"]) child[lane].on("data", (chunk) => chunks[lane].push(chunk));
  child.stdin.on("error", () => {});
  if (input !== undefined) child.stdin.end(input);
  const output = () => {
    const bytes = Buffer.concat(chunks.stdout);
    return { bytes, stdout: bytes.toString(), stderr: Buffer.concat(chunks.stderr).toString() };
  };
  return { child, output, ended: once(child, "close").then(([code]) => ({ code, ...output() })) };
}

/** Unless `input` is given, stdin is a pipe that stays open, so that any wait for it shows as a hang. */
export const start = (args, options = {}) => watch(process.execPath, [CLI, ...args], options);

export function cofferdam(args, options = {}) {
  const { cwd, env = {}, input, ...rest } = options;
  const isPlain = Object.keys(rest).length === 0 && !Object.keys(env).some((name) => READ_EARLY.test(name));
  if (isThorough || !isPlain) return start(args, options).ended;
  return runWarm(CLI, args, { cwd, input, env: { ...process.env, ...UNSET, ...env } });
}

export async function cofferdamJson([name, ...args], options) {
  const { stdout, stderr } = await cofferdam([name, "--json", ...args], options);
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout);
}

/** The id of the change that a line of shell makes in `cwd`. */
export async function makeChange(cwd, line) {
  const { change, stderr } = await cofferdamJson(["exec", "--backend", "wasm", "--", line], { cwd });
  expect(stderr).toBe("");
  return change.id;
}

export async function scriptedApi(script, options) {
  const api = await startScriptedApi(script, options);
  onTestFinished(() => api.close());
  return api;
}

export function expectClearError({ code, stdout, stderr }, pattern, expectedCode) {
  expect(stderr).toMatch(pattern);
  expect(stderr).not.toMatch(/^\s+at .*:\d+/m);
  expect(stdout).toBe("");
  expect(code).toBe(expectedCode);
}

const hasScript = /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");

export const describeOnTerminal = describe.skipIf(!hasScript && process.env.COFFERDAM_TEST_REQUIRE_BACKENDS !== "1");

export const KEYS = { enter: "\r", down: "\x1b[B", up: "\x1b[A", space: " ", ctrlC: "\x03" };

export function onTerminal(args, { cwd, env, main = CLI } = {}) {
  const words = [process.execPath, main, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  const line = `stty cols 110 rows 60; exec ${words}`;
  const { child, output, ended } = watch("script", ["-qefc", line, "/dev/null"], {
    cwd,
    env: { TERM: "xterm-256color", SHELL: "/bin/sh", COFFERDAM_PAGER: "", ...env },
  });
  const screen = () => stripVTControlCharacters(output().stdout);
  let seen = 0;
  const terminal = {
    ended,
    screen,
    /** Waits for `text` to appear after the last key. */
    see: (text) => until(() => expect(screen().slice(seen)).toContain(text)),
    press(...keys) {
      seen = screen().length;
      child.stdin.write(keys.join(""));
    },
    /** Moves to the choice that has this label in the open menu, and takes it. */
    async choose(label) {
      await terminal.see(label);
      const current = () =>
        screen()
          .match(/● [^\r\n]*/g)
          ?.at(-1) ?? "";
      while (!current().includes(label)) {
        terminal.press(KEYS.down);
        await terminal.see("● ");
      }
      terminal.press(KEYS.enter);
    },
  };
  return terminal;
}
