// A layer is a volume with a project's files. A sandbox sees it through overlays, whose upper halves are its own scratch.
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { MountSettings } from "dockerode";
import { AGENT_ID, BUSYBOX } from "../../../protocol/container.js";
import { CofferdamError } from "../../../protocol/errors.js";
import { HOME, WORKSPACE } from "../../../protocol/messages.js";
import { ownerLabels, ROLE_LABEL } from "../container/owner.js";
import { splitOutput } from "./attached-stream.js";
import { Container } from "./container.js";
import type { ContainerPlan } from "./container-spec.js";
import type { Engine } from "./engine.js";

const OWNER_LABEL = "cofferdam.layer";
const MAX_AGE_MS = 14 * 24 * 3_600_000;
const MEASURE_MS = 2000;
const MAX_LAYERS = 12;
const MAX_LAYERS_PER_OWNER = 3;

/** By the name of its folder in a volume. */
const FOLDERS = { workspace: WORKSPACE, home: HOME, tmp: "/tmp" };

/** Only root can enter the volume itself. Each line of input asks how much it holds. */
const HOLDER = `cd /volume && chmod 700 . && mkdir empty || exit 1
for name in ${Object.keys(FOLDERS).join(" ")}; do mkdir $name $name.work && chown ${AGENT_ID}:${AGENT_ID} $name || exit 1; done
echo 0
while read line; do du -sk . 2>/dev/null | cut -f 1; done`;

interface Volume {
  Name: string;
  Mountpoint: string;
  CreatedAt: string;
  Labels: Record<string, string> | null;
  UsageData?: { Size: number } | null;
}

type Volumes = { Volumes: Volume[] | null };

/**
 * An overlay needs its upper folders before the container that mounts it starts, and the engine keeps a tmpfs only while
 * it is in use. So a small container of ours makes them, and holds them until the sandbox ends.
 */
export class Overlays {
  mounts: MountSettings[] = [];
  /** Resolves when a container with these mounts can start. */
  ready: Promise<unknown> = Promise.resolve();
  readonly #engine: Engine;
  readonly #holder: Container;
  #measure: (() => Promise<number>) | undefined;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#holder = new Container(engine);
  }

  async prepare({ layer, onDisk, config, images }: ContainerPlan): Promise<void> {
    const engine = this.#engine;
    const filled = layer?.fillFor === undefined ? undefined : layer;
    const lower = layer && !filled ? await engine.find<Volume>(`/volumes/${layer.name}`) : undefined;
    if (layer && !filled && !lower?.Labels?.[OWNER_LABEL]) throw new CofferdamError("not_found", "The layer is gone.");
    if (filled)
      await engine.call("POST", "/volumes/create", {
        body: { Name: filled.name, Labels: { [OWNER_LABEL]: filled.fillFor } },
      });

    const inMemory = { type: "tmpfs", device: "tmpfs", o: `size=${config.limits.diskMb}m` };
    await this.#holder.create({
      Image: images.own.Id,
      Entrypoint: [BUSYBOX, "sh", "-c", HOLDER],
      User: "0:0",
      Labels: { ...ownerLabels(config.limits.lifetimeMs), [ROLE_LABEL]: "holder" },
      ...{ OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true },
      NetworkDisabled: true,
      HostConfig: {
        AutoRemove: true,
        Mounts: [volumeAt("/volume", { name: filled?.name, options: filled || onDisk ? undefined : inMemory })],
        NetworkMode: "none",
        ReadonlyRootfs: true,
        CapDrop: ["ALL"],
        CapAdd: ["CHOWN", "DAC_OVERRIDE"],
        SecurityOpt: ["no-new-privileges"],
        LogConfig: { Type: "none", Config: {} },
      },
    });
    const upper = await this.#holder.mountSource("/volume");
    this.ready = this.#start();
    this.ready.catch(() => {});

    this.mounts = Object.entries(FOLDERS).map(([name, folder]) => {
      const below = lower ? `${lower.Mountpoint}/${name}` : `${upper}/empty`;
      // Without redirect_dir, a folder of the layer could not be renamed. With xino, inode numbers would not fit a double.
      const features = "nosuid,nodev,redirect_dir=on,index=off,metacopy=off,xino=off";
      const o = `${features},lowerdir=${below},upperdir=${upper}/${name},workdir=${upper}/${name}.work`;
      return volumeAt(folder, { options: { type: "overlay", device: "overlay", o } });
    });
    // The engine would remove a volume that only an overlay uses, and the workspace would look empty.
    if (lower) this.mounts.push({ ...volumeAt("/.cofferdam-layer", { name: lower.Name }), ReadOnly: true });
  }

  async #start(): Promise<void> {
    const socket = await this.#holder.start(Buffer.alloc(0));
    const lines = createInterface(splitOutput(socket).stdout);
    const ended = once(lines, "close").then(() => Promise.reject(new Error("The sandbox's scratch space is gone.")));
    const answer = async () => Number((await Promise.race([once(lines, "line"), ended]))[0]) * 1024;
    await answer();
    this.#measure = () => {
      socket.write("\n");
      return answer();
    };
  }

  /** What the sandbox has written. Rejects if that can no longer be told. */
  async writtenBytes(): Promise<number> {
    return (await this.#measure?.()) ?? 0;
  }

  async remove(): Promise<void> {
    await this.ready.catch(() => {});
    await this.#holder.remove();
  }
}

/** Without a name, it goes with its container. */
function volumeAt(
  Target: string,
  { name = "", options }: { name?: string; options?: Record<string, string> },
): MountSettings {
  const DriverConfig = { Name: "local", Options: options ?? {} };
  return { Type: "volume", Source: name, Target, VolumeOptions: { NoCopy: true, Labels: {}, DriverConfig } };
}

/** Undefined if there are none, or the engine is slow to answer: it measures every volume that it has. */
export async function measureLayers(engine: Engine): Promise<number | undefined> {
  if ((await listLayers(engine)).length === 0) return undefined;
  const signal = AbortSignal.timeout(MEASURE_MS);
  const usage = await engine.call<Volumes>("GET", "/system/df?type=volume", { signal }).catch(() => undefined);
  const layers = usage?.Volumes?.filter(({ Labels }) => Labels?.[OWNER_LABEL]);
  return layers?.reduce((sum, { UsageData }) => sum + Math.max(0, UsageData?.Size ?? 0), 0);
}

async function listLayers(engine: Engine): Promise<Volume[]> {
  const query = new URLSearchParams({ filters: JSON.stringify({ label: [OWNER_LABEL] }) });
  return (await engine.call<Volumes>("GET", `/volumes?${query}`)).Volumes ?? [];
}

/** Removes the old ones, or with `all` every one. The engine keeps those that are in use. Returns how many went. */
export async function sweepLayers(engine: Engine, { all = false } = {}): Promise<number> {
  const newestFirst = (await listLayers(engine)).sort((a, b) => b.Name.localeCompare(a.Name));
  const counts = new Map<string | undefined, number>();
  const old = newestFirst.filter(({ CreatedAt, Labels }, index) => {
    const owner = Labels?.[OWNER_LABEL];
    const rank = counts.get(owner) ?? 0;
    counts.set(owner, rank + 1);
    return (
      all || index >= MAX_LAYERS || rank >= MAX_LAYERS_PER_OWNER || Date.now() - Date.parse(CreatedAt) > MAX_AGE_MS
    );
  });
  const results = await Promise.allSettled(old.map(({ Name }) => engine.call("DELETE", `/volumes/${Name}`)));
  return results.filter(({ status }) => status === "fulfilled").length;
}
