// Memory as Linux counts it, in MB.
import { readdirSync, readFileSync, statfsSync } from "node:fs";
import { totalmem } from "node:os";
import { containersOf, openEngine } from "./docker.mjs";

const TMPFS = 0x01021994;

/** Empty for a process that has gone. */
function readProc(path) {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

const field = (text, name) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(text)?.[1] ?? 0);
const parentOf = (pid) => field(readProc(`${pid}/status`), "PPid");
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function descendantsOf(...roots) {
  const parents = readdirSync("/proc")
    .filter(Number)
    .map((pid) => [Number(pid), parentOf(pid)]);
  const below = (root) => parents.filter(([, parent]) => parent === root).flatMap(([pid]) => [pid, ...below(pid)]);
  return roots.flatMap(below);
}

/** `kind` is "Rss", or "Pss", which divides each shared page among the processes that share it. */
export const memoryOf = (pids, kind) =>
  (sum(pids.map((pid) => field(readProc(`${pid}/smaps_rollup`), kind))) * 1024) / 1e6;

export const canWeigh = (bench, contender) => bench.has("/proc") && (contender !== "docker" || bench.has("root"));

/** A process with all that it started. On Docker, also its containers, their shims and their files. */
export async function footprintOf(pid, contender, kind = "Pss") {
  const engine = contender === "docker" && (await openEngine());
  const containers = engine ? await containersOf(engine, pid) : [];
  const states = await Promise.allSettled(containers.map(({ Id }) => engine.getContainer(Id).inspect()));
  const running = states.flatMap(({ value }) => (value?.State.Pid ? value : []));
  const roots = [pid, ...running.map(({ State }) => parentOf(State.Pid)).filter(Boolean)];
  return memoryOf([...roots, ...descendantsOf(...roots)], kind) + sum(running.flatMap(filesOf));
}

function filesOf({ State, HostConfig }) {
  // The overlays of a sandbox share one tmpfs, whose use any of them shows.
  const overlay = HostConfig.Mounts?.find(({ Target }) => Target === "/workspace")?.Target;
  return [...Object.keys(HostConfig.Tmpfs ?? {}), ...(overlay ? [overlay] : [])].map((folder) => {
    try {
      const { type, blocks, bfree, bsize } = statfsSync(`/proc/${State.Pid}/root${folder}`);
      // While a container starts or ends, the path can lead to the host's disk.
      const isInMemory = type === TMPFS || (folder === overlay && blocks * bsize <= totalmem());
      return isInMemory ? ((blocks - bfree) * bsize) / 1e6 : 0;
    } catch {
      // It has gone meanwhile.
      return 0;
    }
  });
}
