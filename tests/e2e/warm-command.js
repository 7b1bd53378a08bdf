// The tests' end of warm-process.js.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { CHEAP_FORKS, hasInnerGuests } from "../support/thorough.js";

const END = randomUUID();
const idle = [];

/** Resolves to what a process of its own would give. */
export async function runWarm(entry, args, { cwd = process.cwd(), env, input }) {
  const child = idle.pop() ?? startProcess(entry, env);
  let isDone = false;
  onTestFinished(() => isDone || child.kill("SIGKILL"));
  const exited = new Promise((resolve) => child.removeAllListeners("close").once("close", resolve));
  child.send({ args, cwd, env, input, innerGuests: hasInnerGuests(expect.getState().testPath) });
  const [[bytes, code], [errors]] = await Promise.all([child.stdout, child.stderr].map(readToMark));
  isDone = true;
  if (code !== undefined) idle.push(child);
  return { code: code ?? (await exited), bytes, stdout: bytes.toString(), stderr: errors.toString() };
}

function startProcess(entry, env) {
  const program = fileURLToPath(new URL("warm-process.js", import.meta.url));
  return fork(program, [entry, END], {
    env: { ...env, ...CHEAP_FORKS },
    execArgv: [],
    silent: true,
    serialization: "advanced",
  });
}

/** The bytes, and the exit code unless the process has ended instead. */
function readToMark(stream) {
  return new Promise((resolve) => {
    let text = "";
    const finish = () => {
      stream.off("data", onData).off("end", finish);
      const [output, code] = text.split(END);
      resolve([Buffer.from(output, "latin1"), code && Number(code)]);
    };
    const onData = (chunk) => {
      text += chunk.toString("latin1");
      if (text.endsWith(END) && text.indexOf(END) < text.length - END.length) finish();
    };
    stream.on("data", onData).on("end", finish);
  });
}
