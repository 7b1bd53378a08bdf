import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, describe, expect, inject, onTestFinished, test, vi } from "vitest";
import { ownerId } from "../../../src/sandbox/backends/container/owner.js";
import { createSandbox } from "../../../src/sandbox/create.js";
import { runContainment } from "../../../src/suite/containment/run.js";
import { describeDocker, docker, openSandbox } from "../../support/backends.js";
import { makeRepository, writeFiles } from "../../support/folders.js";
import { eventually } from "../../support/wait.js";

const FILES = {
  ".gitignore": "out/\n",
  "src/a/lib/x.js": "a\n",
  "src/b/lib/x.js": "b\n",
  "docs/one.md": "one\n",
  "package.json": "{}\n",
};
const INSTALL =
  "mkdir -p node_modules/a/lib node_modules/b/lib ~/.tool && echo a > node_modules/a/lib/x && echo b > node_modules/b/lib/x";
const setup = { command: `${INSTALL} && echo t > ~/.tool/t && echo 1 > package-lock.json` };
const LISTING = "find . ~/.tool -path ./.git -prune -o -type d -print -o -type f -exec grep -H '' {} + | sort";

const open = (cwd, options) => openSandbox({ backend: "docker", cwd, onNotice() {}, ...options });
const run = async (box, command) => (await box.exec(command)).stdout;
const layerOf = async (box) => /cofferdam-layer-[\w-]+/.exec(await run(box, "grep ' /workspace ' /proc/mounts"))?.[0];
const pathsOf = async (box) => (await box.propose())?.files.map(({ status, path }) => `${status} ${path}`) ?? [];

/** A folder whose setup is cached, as only then does it get a layer. */
async function prepared() {
  const cwd = makeRepository(FILES);
  const first = await createSandbox({ backend: "docker", cwd, setup, onNotice() {} });
  expect(await layerOf(first)).toBeUndefined();
  await first.close();
  return cwd;
}

// Asked of the docker command, so that a wrong answer of the product's cannot skip these tests.
const lacksOverlays = () => /rootless|Podman/.test(docker("info", "--format={{.SecurityOptions}}") + docker("version"));
const isPlain = inject("whyNoDocker") === undefined && lacksOverlays();
const describeOverlays = isPlain ? describe.skip : describeDocker;

describe.runIf(isPlain)("an engine without overlays", () => {
  test("copies a large project, and says that a large disk counts as memory", async () => {
    vi.stubEnv("COFFERDAM_LAYERS", "always");
    onTestFinished(() => vi.unstubAllEnvs());
    const notices = [];
    const box = await open(makeRepository(FILES), { limits: { diskMb: 8192 }, onNotice: (line) => notices.push(line) });
    expect([await layerOf(box), await run(box, "cat docs/one.md")]).toEqual([undefined, "one\n"]);
    expect(notices.join()).toContain("they count as memory");
  });
});

describeOverlays("a layer", () => {
  beforeEach(() => {
    vi.stubEnv("COFFERDAM_LAYERS", "always");
    onTestFinished(() => vi.unstubAllEnvs());
  });

  test("does not confuse the containment checks that read a container's settings", async () => {
    const filter = ["container/host-path", "container/root", "services/settings"];
    const { checks } = await runContainment({ sandbox: { backend: "docker" }, filter });
    expect(checks.map(({ status, detail }) => detail ?? status)).toEqual(["passed", "passed", "passed"]);
  });

  test("is shared, has the folder's edits on top, and is altered by no sandbox", async () => {
    const cwd = await prepared();
    const first = await open(cwd, { setup });
    await run(first, "echo mine > src/a/lib/x.js; rm -r node_modules/b; echo mine > ~/.tool/t");
    writeFiles(cwd, { "src/b/lib/x.js": "user\n" });
    rmSync(join(cwd, "docs"), { recursive: true });
    const second = await open(cwd, { setup });
    expect(await layerOf(second)).toMatch(await layerOf(first));
    expect(await run(second, "cat src/*/lib/x.js node_modules/b/lib/x ~/.tool/t; ls")).toBe(
      "a\nuser\nb\nt\nnode_modules\npackage-lock.json\npackage.json\nsrc\n",
    );
    expect(await run(second, "git log --oneline | wc -l; git fsck 2>&1; git mv src/a src/c && ls src")).toBe(
      "1\nb\nc\n",
    );
    expect((await second.exec("ls /.cofferdam-layer")).stderr).toContain("Permission denied");
    expect(await pathsOf(first)).toEqual(["added package-lock.json", "modified src/a/lib/x.js"]);
  });

  test("is not given to a sandbox that hides more, nor after its setup ran again", async () => {
    const cwd = await prepared();
    const [usual, hiding] = [await open(cwd, { setup }), await open(cwd, { hide: ["docs"] })];
    writeFiles(cwd, { ".git/info/exclude": "notes\n" });
    const ignoring = await open(cwd, { setup });
    await open(cwd, { setup: { ...setup, refresh: true } });
    const names = await Promise.all([usual, hiding, ignoring, await open(cwd, { setup })].map(layerOf));
    expect(new Set(names.filter(Boolean)).size).toBe(4);
  });

  test("cannot be removed while it is in use, and is made again once it is lost", async () => {
    const cwd = makeRepository(FILES);
    const first = await open(cwd);
    const name = await layerOf(first);
    expect(() => docker("volume", "rm", name)).toThrow(/in use/);
    await first.close();
    await eventually(() => docker("volume", "rm", name));
    const second = await open(cwd);
    expect(await layerOf(second)).toMatch(new RegExp(`^(?!${name})`));
    expect([await run(second, "cat docs/one.md"), await pathsOf(second)]).toEqual(["one\n", []]);
  });

  test("counts against no limit, and what is written on it against the disk limit", async () => {
    const cwd = makeRepository({ "large.txt": "x".repeat(6_000_000) });
    const box = await open(cwd, { limits: { diskMb: 8 } });
    expect((await box.exec("head -c 6M /dev/zero > /tmp/fits")).exitCode).toBe(0);
    expect((await box.exec("head -c 6M /dev/zero > over")).stderr).toContain("No space left");
  });

  test("a file that is moved into an ignored folder and edited there is still followed", async () => {
    const box = await open(makeRepository(FILES));
    await run(box, "mkdir node_modules; mv docs/one.md node_modules/; seq 9000 >> node_modules/one.md");
    expect(await pathsOf(box)).toEqual(["deleted docs/one.md", "added node_modules/one.md"]);
  });

  test("a fork has its parent's files, and a change holds what was edited, whatever was done", async () => {
    const cwd = await prepared();
    const commands = [
      "mv src/a src/t; mv src/b src/a; mv src/t src/b",
      "mv node_modules/a node_modules/t; mv node_modules/b node_modules/a; mv node_modules/t node_modules/b",
      "mv src/a src/away",
      "mv src/away src/a",
      "rm -rf node_modules",
      "rm -rf node_modules/a; echo file > node_modules/a",
      "rm -rf node_modules/b; mkdir -p node_modules/b/new",
      "echo z > node_modules/b/lib/x",
      "echo z > src/b/lib/x.js",
      "rm ~/.tool/t",
      "rm package-lock.json",
      "rm -r docs; echo file > docs",
      "mkdir -p out; echo o > out/o",
    ];
    const property = fc.asyncProperty(fc.shuffledSubarray(commands, { minLength: 5 }), async (chosen) => {
      const box = await open(cwd, { setup });
      vi.stubEnv("COFFERDAM_LAYERS", "never");
      const plain = await open(cwd, { setup });
      vi.stubEnv("COFFERDAM_LAYERS", "always");
      for (const command of chosen) await Promise.all([box, plain].map((each) => each.exec(command)));
      const [fork, plainFork] = await Promise.all([box.fork(), plain.fork()]);
      expect([await layerOf(fork), await layerOf(plainFork)]).toEqual([expect.any(String), undefined]);
      expect(await run(fork, LISTING)).toBe(await run(plainFork, LISTING));
      expect(await (await box.propose())?.diff()).toBe(await (await plain.propose())?.diff());
      expect(await pathsOf(fork)).toEqual([]);
      await Promise.all([fork, plainFork, box, plain].map((each) => each.close()));
    });
    await fc.assert(property, { seed: 18, numRuns: 4, endOnFailure: true });
  });
});

describeDocker("a container that is started ahead", () => {
  test("goes to one fork, and one that is left goes with the sandbox", async () => {
    // With a layer, each would be two containers.
    vi.stubEnv("COFFERDAM_LAYERS", "never");
    onTestFinished(() => vi.unstubAllEnvs());
    const own = () =>
      docker("ps", "--format={{.ID}}", `--filter=label=cofferdam.owner=${ownerId()}`).split("\n").filter(Boolean);
    const box = await open(makeRepository(FILES), { startAhead: true });
    await eventually(() => expect(own()).toHaveLength(2));
    const before = own();
    await run(box, "echo two > docs/one.md");
    const fork = await box.fork();
    expect(await run(fork, "cat docs/one.md")).toBe("two\n");
    await fork.close();
    expect(own().filter((id) => before.includes(id))).toHaveLength(1);
    await box.close();
    expect(own()).toEqual([]);
  });
});

describeOverlays("a disk limit above the memory limit", () => {
  test("puts what is written on the engine's disk", async () => {
    const box = await open(makeRepository(FILES), { limits: { memoryMb: 128, diskMb: 4096 } });
    const written = "mkdir out; dd if=/dev/zero of=/tmp/big bs=1M count=200 conv=fsync 2>/dev/null; du -m /tmp/big";
    expect(await run(box, written)).toMatch(/^20[01]\s/);
    await run(box, "echo two > docs/one.md");
    expect(await pathsOf(box)).toEqual(["modified docs/one.md"]);
  });
});
