// Labels say which process a container or a pod belongs to, so that a sweep can tell a leftover from one in use.
import { createHash } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf } from "../../../protocol/errors.js";

export const OWNER_LABEL = "cofferdam.owner";
export const ROLE_LABEL = "cofferdam.role";
const EXPIRY_LABEL = "cofferdam.expires";

/** The wait for a pod to start, and the difference between two machines' clocks. */
const EXPIRY_MARGIN_MS = 3_600_000;

/** Names this process among those of every machine. */
export function ownerId(): string {
  return [processSpace(), process.pid, startTimeOf(process.pid) ?? 0].join("-");
}

export function ownerLabels(lifetimeMs: number): Record<string, string> {
  return {
    [OWNER_LABEL]: ownerId(),
    [EXPIRY_LABEL]: String(Date.now() + lifetimeMs + EXPIRY_MARGIN_MS),
  };
}

/** Whether its owner is certainly gone. The processes of another machine cannot be seen, so there only age counts. */
export function isAbandoned(labels: Record<string, string> = {}): boolean {
  if (Number(labels[EXPIRY_LABEL]) < Date.now()) return true;
  const [space, pid, startTime] = labels[OWNER_LABEL]?.split("-") ?? [];
  if (space !== processSpace() || !(Number(pid) > 0)) return false;
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return true;
  }
  // The number may have gone to a new process.
  return (startTimeOf(Number(pid)) ?? startTime) !== startTime;
}

/** Names the set of processes in which a process id means the same as it does here. */
function processSpace(): string {
  const machine = onLinux(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8"));
  const namespace = onLinux(() => readlinkSync("/proc/self/ns/pid"));
  return createHash("sha256").update([hostname(), machine, namespace].join()).digest("hex").slice(0, 16);
}

function startTimeOf(pid: number): string | undefined {
  return onLinux(() => readFileSync(`/proc/${pid}/stat`, "latin1").split(") ").at(-1)?.split(" ")[19]);
}

function onLinux(read: () => string | undefined): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
