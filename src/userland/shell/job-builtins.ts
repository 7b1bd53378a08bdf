import { type Job, SIGKILL, SIGNALS, SIGTERM, signalNumber, unlessAborted } from "../process/jobs.js";
import { parseOptions } from "../process/options.js";
import { Failure, Unsupported } from "../process/process.js";
import { singleQuoted } from "../process/text.js";
import type { Builtin } from "./builtins.js";
import { Exit } from "./flow.js";
import { print } from "./io-builtins.js";
import type { Shell } from "./shell.js";

/** Signals that nothing here ever sends. */
const NEVER_SENT = /^(SIG)?(CHLD|CONT|STOP|TSTP|WINCH)$/;

function findJob(shell: Shell, word: string): Job | undefined {
  if (/^%[%+]?$/.test(word)) return shell.children.at(-1);
  if (word === "%-") return shell.children.at(-2) ?? shell.children.at(-1);
  if (/^%\D/.test(word)) throw new Unsupported("naming a job by its command");
  if (!/^[-%]?\d+$/.test(word)) throw new Failure(`\`${word}': not a pid or valid job spec`);
  if (word.startsWith("%")) return shell.children[Number(word.slice(1)) - 1];
  const pid = Math.abs(Number(word));
  return shell.children.find((job) => job.pid === pid) ?? shell.machine.jobs.running.get(pid);
}

const isRunning = (shell: Shell, job: Job) => shell.machine.jobs.running.has(job.pid);

function eventOf(word: string): string {
  const name = /^(ERR|RETURN)$/i.test(word) ? word.toUpperCase() : SIGNALS[signalNumber(word) ?? -1];
  if (!name) throw new Unsupported(`the event ${word}`);
  return name;
}

const trap: Builtin = async (shell, given) => {
  const { traps } = shell;
  const options = parseOptions(given, "+ p");
  const args = options.operands;
  if (args.length === 0 || options.has("p")) {
    for (const name of args.length > 0 ? args.map(eventOf) : [...SIGNALS, "ERR", "RETURN"]) {
      const action = traps.listed.get(name);
      const shown = SIGNALS.indexOf(name) > 0 ? `SIG${name}` : name;
      if (action !== undefined) await print(shell, `trap -- ${singleQuoted(action)} ${shown}\n`);
    }
    return 0;
  }
  const [action = "", ...events] = args.length === 1 || /^\d+$/.test(args[0] ?? "") ? ["-", ...args] : args;
  traps.listed = traps.actions;
  for (const name of events.filter((event) => !NEVER_SENT.test(event)).map(eventOf)) {
    if (action === "-") traps.actions.delete(name);
    else traps.actions.set(name, action);
  }
  return 0;
};

const wait: Builtin = async (shell, args) => {
  const words = parseOptions(args, "+ n").operands;
  const jobs = words.map((word) => {
    const job = findJob(shell, word);
    if (!job) throw new Failure(`pid ${word} is not a child of this shell`, 127);
    return job;
  });
  const awaited = jobs.length > 0 ? jobs : [...shell.children];
  const finish = async () => {
    if (args.includes("-n")) {
      if (awaited.length === 0) return 127;
      const first = await Promise.race(awaited.map((job) => job.done.then(() => job)));
      shell.children.splice(shell.children.indexOf(first), 1);
      return first.done;
    }
    const codes = await Promise.all(awaited.map((job) => job.done));
    for (const job of awaited)
      if (job.signal.reason === SIGKILL)
        shell.warn(`${String(job.pid).padStart(5)} ${"Killed".padEnd(24)}${job.title}`);
    if (jobs.length === 0) shell.children.length = 0;
    else if (words.at(-1)?.startsWith("%") && jobs.at(-1) === shell.children.at(-1)) shell.children.pop();
    return jobs.length > 0 ? (codes.at(-1) as number) : 0;
  };
  const trapped = new Promise<number>((resolve) => {
    shell.traps.onSignal = (signal) => resolve(128 + signal);
  });
  return (await unlessAborted(shell.signal, Promise.race([finish(), trapped]))) ?? 1;
};

const kill: Builtin = async (shell, args) => {
  const words = args[0] === "-s" ? [`-${args[1]}`, ...args.slice(2)] : [...args];
  const option = /^-./.test(words[0] ?? "") && words[0] !== "--" ? (words.shift() as string) : `-${SIGTERM}`;
  const signal = signalNumber(option.slice(1));
  if (signal === undefined) throw new Unsupported(`the option ${option}`);
  if (words.length === 0) throw new Failure("usage: kill [-s sigspec | -sigspec] pid | jobspec ...", 2);
  let exitCode = 0;
  for (const word of words.filter((arg) => arg !== "--")) {
    if (word === "-1" || word === "0") throw new Unsupported("signalling a group of processes");
    const job = findJob(shell, word);
    if (job && isRunning(shell, job)) {
      if (signal !== 0) job.kill(signal);
    } else if (Number(word) === shell.ownPid) {
      // A subshell is no job of its own.
      if (signal !== 0 && (signal === SIGKILL || !shell.traps.catch(signal))) throw new Exit(128 + signal);
    } else {
      shell.warn(word.startsWith("%") ? `kill: ${word}: no such job` : `kill: (${word}) - No such process`);
      exitCode = 1;
    }
  }
  return exitCode;
};

const jobs: Builtin = async (shell, [option = ""]) => {
  if (!/^(-[pr]+)?$/.test(option)) throw new Unsupported(`the option ${option}`);
  const known = [...shell.elders, ...shell.children];
  for (const [index, job] of known.entries()) {
    if (!isRunning(shell, job)) continue;
    const mark = ["+", "-"][known.length - 1 - index] ?? " ";
    const line = option.includes("p") ? job.pid : `[${index + 1}]${mark}  ${"Running".padEnd(24)}${job.title} &`;
    await shell.descriptors.output(1).write(`${line}\n`);
  }
  return 0;
};

const disown: Builtin = async (shell, args) => {
  const options = parseOptions(args, "+ a h");
  const words = options.operands.length > 0 || options.has("a") ? options.operands : ["%+"];
  const named = words.map((word) => findJob(shell, word));
  const isNamed = (job: Job) => words.length === 0 || named.includes(job);
  // With -h a job is only spared the hangup, which nothing sends here.
  const kept = shell.children.filter((job) => options.has("h") || !isNamed(job));
  shell.children.splice(0, shell.children.length, ...kept);
  if (named.includes(undefined)) throw new Failure(`${words[named.indexOf(undefined)]}: no such job`);
  return 0;
};

export const jobBuiltins = { disown, jobs, kill, trap, wait };
