// A container's or a pod's effective settings, as its engine or cluster reports them, in one shape.
import type { V1Pod } from "@kubernetes/client-node";
import type { ContainerInfo, ContainerInspectInfo } from "dockerode";
import { OWNER_LABEL, ownerId, ROLE_LABEL } from "../../sandbox/backends/container/owner.js";
import type { SandboxOptions } from "../../sandbox/types.js";

export interface Confinement {
  privileged: boolean;
  root: boolean;
  spareCapabilities: boolean;
  canGainPrivileges: boolean;
  seccomp: boolean;
  writableImage: boolean;
  /** Mounted files, folders, sockets and devices of the host. */
  hostPaths: string[];
  sharedNamespaces: string[];
  publishedPorts: number;
  limits: { memory: boolean; cpus: boolean };
  /** Docker only. */
  network?: boolean;
  /** Kubernetes only. */
  token?: boolean;
  serviceLinks?: boolean;
  resolver?: boolean;
}

const isRoot = (user: string) => /^(|0|root)(:|$)/.test(user);

/** Podman shows no "ALL" among what was dropped, but its own API lists the capabilities that are left. */
type Inspected = ContainerInspectInfo & { BoundingCaps?: string[] };

export function containerConfinement({ Config, HostConfig: host, Mounts, BoundingCaps }: Inspected): Confinement {
  const security: string[] = host.SecurityOpt ?? [];
  const modes = { pid: host.PidMode, ipc: host.IpcMode, network: host.NetworkMode, uts: host.UTSMode };
  const devices: { PathOnHost: string }[] = host.Devices ?? [];
  return {
    privileged: Boolean(host.Privileged),
    root: isRoot(Config.User),
    spareCapabilities: BoundingCaps
      ? BoundingCaps.length > 0
      : !host.CapDrop?.includes("ALL") || host.CapAdd?.length > 0,
    canGainPrivileges: !security.some((option) => /^no-new-privileges([:=]true)?$/.test(option)),
    seccomp: !host.Privileged && !security.some((option) => /^seccomp[:=]unconfined$/.test(option)),
    writableImage: !host.ReadonlyRootfs,
    hostPaths: [
      ...Mounts.filter(({ Type }) => Type === "bind").map(({ Source }) => Source),
      ...devices.map(({ PathOnHost }) => PathOnHost),
    ],
    sharedNamespaces: Object.entries(modes).flatMap(([name, mode]) =>
      /^(host|container:)/.test(`${mode}`) ? name : [],
    ),
    publishedPorts: Object.keys(host.PortBindings ?? {}).length + Number(Boolean(host.PublishAllPorts)),
    limits: { memory: Boolean(host.Memory), cpus: Number(host.CpuQuota) > 0 || Boolean(host.NanoCpus) },
    network: host.NetworkMode !== "none",
  };
}

/** Judges every container, so that one which the cluster has added counts too. Init containers have ended by then. */
export function podConfinement({ spec }: V1Pod): Confinement {
  if (!spec) throw new Error("The pod has no settings.");
  const { containers, volumes = [] } = spec;
  const contexts = containers.map(({ securityContext }) => ({ ...spec.securityContext, ...securityContext }));
  const shared = { pid: spec.hostPID, ipc: spec.hostIPC, network: spec.hostNetwork };
  const allLimit = (name: string) => containers.every(({ resources }) => resources?.limits?.[name]);
  return {
    privileged: contexts.some(({ privileged }) => privileged),
    root: contexts.some(({ runAsUser, runAsNonRoot }) => !runAsUser && !runAsNonRoot),
    spareCapabilities: contexts.some(({ capabilities: set }) => !set?.drop?.includes("ALL") || set.add?.length),
    canGainPrivileges: contexts.some(({ allowPrivilegeEscalation }) => allowPrivilegeEscalation !== false),
    seccomp: contexts.every(({ seccompProfile }) => seccompProfile && seccompProfile.type !== "Unconfined"),
    writableImage: contexts.some(({ readOnlyRootFilesystem }) => !readOnlyRootFilesystem),
    hostPaths: volumes.flatMap(({ hostPath }) => hostPath?.path ?? []),
    sharedNamespaces: Object.entries(shared).flatMap(([name, isShared]) => (isShared ? name : [])),
    publishedPorts: containers.flatMap(({ ports = [] }) => ports).filter(({ hostPort }) => hostPort).length,
    limits: { memory: allLimit("memory"), cpus: allLimit("cpu") },
    token:
      spec.automountServiceAccountToken !== false ||
      volumes.some(({ projected }) => projected?.sources?.some((source) => source.serviceAccountToken)),
    serviceLinks: spec.enableServiceLinks !== false,
    resolver: spec.dnsPolicy !== "None" || Boolean(spec.dnsConfig?.nameservers?.some((one) => one !== "127.0.0.1")),
  };
}

/** Of this process's running sandboxes and services. */
export async function readConfinements({ backend, kubernetes }: SandboxOptions): Promise<Confinement[]> {
  const label = `${OWNER_LABEL}=${ownerId()}`;
  if (backend === "kubernetes") {
    const { Cluster } = await import("../../sandbox/backends/kubernetes/cluster.js");
    const pods = await new Cluster(kubernetes).listPods(`${label},${ROLE_LABEL}=sandbox`);
    return pods.filter(({ metadata }) => !metadata?.deletionTimestamp).map(podConfinement);
  }
  const { requireEngine } = await import("../../sandbox/backends/docker/engine.js");
  const engine = await requireEngine();
  const filters = encodeURIComponent(JSON.stringify({ label: [label], status: ["running"] }));
  const listed = await engine.call<ContainerInfo[]>("GET", `/containers/json?filters=${filters}`);
  // The holder of a sandbox's overlays runs nothing of the agent's.
  const running = listed.filter(({ Labels }) => Labels[ROLE_LABEL] !== "holder");
  const inspect = async ({ Id }: { Id: string }) => {
    const settings = await engine.call<Inspected>("GET", `/containers/${Id}/json`);
    if (!engine.isPodman) return settings;
    const { BoundingCaps } = await engine.call<Inspected>("GET", `/libpod/containers/${Id}/json`);
    return { ...settings, BoundingCaps: BoundingCaps ?? [] };
  };
  return (await Promise.all(running.map(inspect))).map(containerConfinement);
}

export function theOnly<Item>(items: Item[]): Item {
  if (items[0] && items.length === 1) return items[0];
  throw new Error(`Expected one running sandbox of this process, and found ${items.length}.`);
}
