// Everything that confines a pod is in this file.
import { randomBytes } from "node:crypto";
import type { V1Container, V1Pod, V1PodSpec, V1SecurityContext } from "@kubernetes/client-node";
import {
  AGENT_ID,
  BUSYBOX,
  LIFETIME_GRACE_MS,
  RUN_FOLDER,
  TOOLBOX,
  TOOLBOX_MOUNT,
} from "../../../protocol/container.js";
import type { ImageSettings, SandboxConfig } from "../backend.js";
import { capabilitiesOf, cappedFoldersOf, namesOf, RUN_FOLDER_MB, sharedMemoryMb } from "../container/confinement.js";
import { ENTRYPOINT } from "../container/entrypoint.js";
import { ownerLabels, ROLE_LABEL } from "../container/owner.js";

export const SANDBOX_CONTAINER = "sandbox";
const CANARY_PORT = 8080;
/** The exit code of an init container that reached the canary. */
export const EXIT_REACHED_CANARY = 42;

const CANARY_LIFETIME_MS = 900_000;
/** The cluster's deadline also counts the time that images take to arrive. */
const START_ALLOWANCE_MS = 600_000;
/** The kubelet counts the toolbox and its log of the stream as the pod's own storage. */
const STORAGE_MARGIN_MB = 256;

/** A policy takes a moment to reach a new pod, so one connection that gets through is not yet the verdict. */
const PROBE_CANARY = `
for attempt in 1 2 3 4 5 6 7 8 9 10; do
  nc -w 2 "$1" ${CANARY_PORT} -e ${BUSYBOX} true 2>/dev/null || exit 0
  sleep 0.5
done
exit ${EXIT_REACHED_CANARY}`;

/** Some tunnel devices cannot be deleted. Down, they carry nothing, and the sandbox cannot bring them up. */
const REMOVE_INTERFACES = `
for path in /sys/class/net/*/; do
  name=$(basename "$path")
  [ "$name" = lo ] || ip link delete "$name" || ip link set "$name" down
done`;

export interface PodPlan {
  config: SandboxConfig;
  /** What the sandbox runs, and the default image. */
  images: { image: string; own: string; settings?: ImageSettings };
  withFolder: boolean;
  hosts?: Record<string, string>;
}

/** With the address of a canary, the pod proves that it cannot reach it. Without one, it gives up its interface. */
export function sandboxPod(plan: PodPlan, canaryAddress: string | undefined): V1Pod {
  const { limits, runtime, user, isTask = false } = plan.config;
  const needsToolbox = plan.images.image !== plan.images.own;
  const folders = [
    { name: "run", mountPath: RUN_FOLDER, sizeMb: RUN_FOLDER_MB },
    { name: "shm", mountPath: "/dev/shm", sizeMb: sharedMemoryMb(plan.config) },
    ...cappedFoldersOf(plan).map((mountPath, n) => ({ name: `folder-${n}`, mountPath, sizeMb: limits.diskMb })),
  ];
  const sandbox: V1Container = {
    name: SANDBOX_CONTAINER,
    image: plan.images.image,
    imagePullPolicy: "IfNotPresent",
    command: ENTRYPOINT.map(literal),
    workingDir: "/",
    // When the host's connection closes, for whatever reason, the guest's input ends and the pod finishes.
    stdin: true,
    stdinOnce: true,
    // This file is on the node's disk, has no size limit and is writable by all, so it goes where the agent cannot enter.
    terminationMessagePath: "/root/.termination-log",
    securityContext:
      user === "root"
        ? { ...asRoot(capabilitiesOf(plan.config), { writable: true }), allowPrivilegeEscalation: isTask }
        : UNPRIVILEGED,
    resources: {
      requests: {
        cpu: millis(Math.min(limits.cpus, 0.1)),
        memory: mb(Math.min(limits.memoryMb, 256)),
        "ephemeral-storage": mb(STORAGE_MARGIN_MB),
      },
      limits: {
        cpu: millis(limits.cpus),
        memory: mb(limits.memoryMb),
        "ephemeral-storage": mb(limits.diskMb + STORAGE_MARGIN_MB),
      },
    },
    volumeMounts: [
      ...folders.map(({ name, mountPath }) => ({ name, mountPath })),
      { name: "hosts", mountPath: "/etc/hosts", subPath: "hosts" },
      ...(needsToolbox ? [{ name: "toolbox", mountPath: TOOLBOX_MOUNT, readOnly: true }] : []),
    ],
  };

  // From our own image, so that the network is closed before anything of the sandbox's image runs.
  const copyToolbox = needsToolbox ? `cp -R ${TOOLBOX} /volume/` : "";
  // A pod's hostAliases take no name with an underscore, and its own name would lead to an interface that is gone.
  const { hostname, hosts } = namesOf(plan);
  const hostsFile = ["127.0.0.1 localhost", "::1 localhost", ...hosts.map(([name, address]) => `${address} ${name}`)];
  const script = [
    "set -e",
    'echo "$2" >/hosts/hosts',
    copyToolbox,
    canaryAddress ? PROBE_CANARY : REMOVE_INTERFACES,
  ].join("\n");
  const prepare: V1Container = {
    ...helper("prepare", plan.images.own, [
      BUSYBOX,
      "sh",
      "-c",
      script,
      "prepare",
      canaryAddress ?? "",
      hostsFile.join("\n"),
    ]),
    securityContext: canaryAddress ? UNPRIVILEGED : asRoot(["NET_ADMIN"], { writable: false }),
    resources: sandbox.resources,
    volumeMounts: [
      { name: "hosts", mountPath: "/hosts" },
      ...(needsToolbox ? [{ name: "toolbox", mountPath: "/volume" }] : []),
    ],
  };

  return pod(`cofferdam-${randomBytes(6).toString("hex")}`, "sandbox", limits.lifetimeMs, {
    runtimeClassName: runtime,
    hostname,
    // A relay may have to listen on port 80.
    securityContext: { ...SECCOMP, sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: "0" }] },
    initContainers: [prepare],
    containers: [sandbox],
    volumes: [
      ...folders.map(({ name, sizeMb }) => ({ name, emptyDir: { medium: "Memory", sizeLimit: mb(sizeMb) } })),
      { name: "hosts", emptyDir: { medium: "Memory", sizeLimit: mb(1) } },
      ...(needsToolbox ? [{ name: "toolbox", emptyDir: {} }] : []),
    ],
  });
}

/** Accepts connections, and nothing more. It is ready while it can reach itself at the address that others use. */
export function canaryPod(name: string, image: string): V1Pod {
  const size = { cpu: "100m", memory: mb(32), "ephemeral-storage": mb(8) };
  const listen = `timeout ${CANARY_LIFETIME_MS / 1000} nc -ll -p ${CANARY_PORT} -e ${BUSYBOX} true; true`;
  const reachSelf = `nc -w 2 "$ADDRESS" ${CANARY_PORT} -e ${BUSYBOX} true`;
  const canary: V1Container = {
    ...helper("canary", image, [BUSYBOX, "sh", "-c", listen]),
    env: [{ name: "ADDRESS", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } }],
    readinessProbe: { exec: { command: [BUSYBOX, "sh", "-c", reachSelf] }, periodSeconds: 2, timeoutSeconds: 10 },
    resources: { requests: { ...size, cpu: "10m" }, limits: size },
  };
  return pod(name, "canary", CANARY_LIFETIME_MS, { containers: [canary] });
}

const SECCOMP = { seccompProfile: { type: "RuntimeDefault" } };

const UNPRIVILEGED: V1SecurityContext = {
  runAsNonRoot: true,
  runAsUser: AGENT_ID,
  runAsGroup: AGENT_ID,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ["ALL"] },
};

function asRoot(add: string[], { writable }: { writable: boolean }): V1SecurityContext {
  const identity = { runAsNonRoot: false, runAsUser: 0, runAsGroup: 0 };
  return { ...UNPRIVILEGED, ...identity, readOnlyRootFilesystem: !writable, capabilities: { drop: ["ALL"], add } };
}

function helper(name: string, image: string, command: string[]): V1Container {
  return {
    name,
    image,
    imagePullPolicy: "IfNotPresent",
    command: command.map(literal),
    securityContext: UNPRIVILEGED,
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}

function pod(name: string, role: "sandbox" | "canary", lifetimeMs: number, spec: V1PodSpec): V1Pod {
  return {
    metadata: {
      name,
      labels: { ...ownerLabels(lifetimeMs), [ROLE_LABEL]: role },
      // A service mesh's sidecar would have a token of its own, and the log is of no use to a collector.
      annotations: {
        "fluentbit.io/exclude": "true",
        "sidecar.istio.io/inject": "false",
        "linkerd.io/inject": "disabled",
      },
    },
    spec: {
      restartPolicy: "Never",
      activeDeadlineSeconds: Math.ceil((lifetimeMs + LIFETIME_GRACE_MS + START_ALLOWANCE_MS) / 1000),
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      hostname: role,
      dnsPolicy: "None",
      dnsConfig: { nameservers: ["127.0.0.1"] },
      nodeSelector: { "kubernetes.io/os": "linux" },
      securityContext: SECCOMP,
      ...spec,
    },
  };
}

function millis(cpus: number): string {
  return `${Math.round(cpus * 1000)}m`;
}

function mb(count: number): string {
  return `${count}Mi`;
}

/** Kubernetes expands `$(NAME)` and `$$` in a command. */
function literal(word: string): string {
  return word.replaceAll("$", "$$$$");
}
