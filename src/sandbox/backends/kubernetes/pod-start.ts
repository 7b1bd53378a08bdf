// Getting a pod from a request to running, and saying meanwhile what it waits for.
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import { CofferdamError } from "../../../protocol/errors.js";
import { visibleLine } from "../../../protocol/visible.js";
import type { LaunchContext } from "../backend.js";
import { OWNER_LABEL, ownerId, ROLE_LABEL } from "../container/owner.js";
import { type Cluster, reasonOf, statusOf } from "./cluster.js";
import { EXIT_REACHED_CANARY } from "./pod-spec.js";

/** How long to wait for each thing. Scheduling allows for an autoscaler to add a node. */
const PATIENCE_MS = { quota: 60_000, scheduling: 180_000, start: 600_000 };
const HOPELESS = /^(ErrImage|ImagePullBackOff|InvalidImageName|CreateContainer|RunContainerError)/;
const IMAGE_MEND = "The nodes must be able to pull it: set kubernetes.registry, or load the image onto them.";
const NOT_ENFORCED =
  "This cluster does not enforce NetworkPolicy: a pod under our deny-all policy still reached our canary pod. No " +
  'command was run. Install a network plugin that enforces it, or set kubernetes.networkIsolation to "interface".';

/** Waits while the quota is full. */
export async function createPod(cluster: Cluster, body: V1Pod, context: LaunchContext): Promise<V1Pod> {
  const wait = patience(cluster, context);
  for (;;) {
    context.signal.throwIfAborted();
    try {
      return await cluster.core.createNamespacedPod({ namespace: cluster.namespace, body });
    } catch (error) {
      const reason = reasonOf(error);
      const passing = /exceeded quota|status unknown for quota|on resourcequotas|serviceaccount "default" not found/;
      if (statusOf(error) !== 429 && !passing.test(reason)) throw error;
      await wait("quota", reason.replace(/^pods "[^"]*" is forbidden: /, ""));
    }
  }
}

/** Undefined if the pod went away or finished first. */
export async function untilReady(cluster: Cluster, name: string, context: LaunchContext): Promise<V1Pod | undefined> {
  const wait = patience(cluster, context);
  for (;;) {
    const pod = await cluster.readPod(name);
    if (!pod || pod.metadata?.deletionTimestamp || pod.status?.phase === "Succeeded") return undefined;
    if (isReady(pod)) return pod;
    const failure = failureOf(pod);
    if (failure) throw failure;
    const unscheduled = pod.status?.conditions?.find(
      ({ type, status }) => type === "PodScheduled" && status === "False",
    );
    if (unscheduled) await wait("scheduling", visibleLine(unscheduled.message ?? "no node has room"));
    else await wait("start");
  }
}

export function isReady(pod: V1Pod): boolean {
  return !pod.metadata?.deletionTimestamp && pod.status?.containerStatuses?.[0]?.ready === true;
}

export async function ownSandboxes(cluster: Cluster): Promise<V1Pod[]> {
  return cluster.listPods(`${OWNER_LABEL}=${ownerId()},${ROLE_LABEL}=sandbox`);
}

function failureOf({ status = {} }: V1Pod): CofferdamError | undefined {
  const failed = (reason: string) => new CofferdamError("unavailable", `The pod could not start: ${reason}`);
  for (const { image, state = {} } of [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])]) {
    const { reason = "", message = "" } = state.waiting ?? state.terminated ?? {};
    const exitCode = state.terminated?.exitCode;
    if (exitCode === EXIT_REACHED_CANARY) return new CofferdamError("unsupported", NOT_ENFORCED);
    if (exitCode) return failed(visibleLine(`${reason}, exit code ${exitCode}. ${message.trim()}`));
    // The kubelet also fails a pull for the mere rate of pulls, and tries again.
    if (!HOPELESS.test(reason) || message.includes("QPS exceeded")) continue;
    return failed(
      visibleLine(`${reason} for ${image}: ${message}`) + (reason.includes("Image") ? `\n${IMAGE_MEND}` : ""),
    );
  }
  return status.phase === "Failed" ? failed(visibleLine(`${status.reason}: ${status.message}`)) : undefined;
}

/** Returns a function that pauses before the next try, and throws when the time is up. */
function patience(cluster: Cluster, { signal, onNotice }: LaunchContext) {
  const started = Date.now();
  let told = false;
  return async (awaited: keyof typeof PATIENCE_MS, reason?: string): Promise<void> => {
    const waited = Date.now() - started;
    if (reason && !told) onNotice(`Waiting for the cluster: ${reason}`);
    told ||= Boolean(reason);
    // Room that our own sandboxes take up will come free, so that is worth a longer wait.
    const isQueued = async () => waited < PATIENCE_MS.start && (await ownSandboxes(cluster)).some(isReady);
    if (waited > PATIENCE_MS[awaited] && !(await isQueued())) {
      const why = reason ? `${reason}\nMake room there, or lower the sandbox's limits.` : "see `kubectl get events`.";
      throw new CofferdamError("unavailable", `No pod started within ${Math.round(waited / 1000)} s: ${why}`);
    }
    await sleep(Math.min(100 + waited / 10, 3000), undefined, { signal });
  };
}
