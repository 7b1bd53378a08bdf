import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { describeEachBackend, openSandbox } from "../support/backends.js";
import { addEmptyCommits, makeFolder, makeRepository } from "../support/folders.js";
import { patience } from "../support/patience.js";
import { isThorough } from "../support/thorough.js";
import { eventually } from "../support/wait.js";

describeEachBackend("commands", (sandbox, { bareImage } = {}) => {
  const open = (files, options) => openSandbox({ ...sandbox, cwd: makeFolder(files), onNotice() {}, ...options });
  const inContainer = sandbox.backend !== "wasm";

  test("a command gives its two streams and its exit code", async () => {
    const box = await open();
    expect(await box.exec("echo out; echo err >&2; pwd; exit 3")).toEqual({
      stdout: "out\n/workspace\n",
      stderr: "err\n",
      exitCode: 3,
      timedOut: false,
      truncated: false,
    });
  });

  test("stdin, env and cwd apply to one call, and nothing carries over", async () => {
    const box = await open({ "sub/a": "" }, { env: { ALWAYS: "yes" } });
    const first = await box.exec("cat; echo $ONCE $ALWAYS $PWD; export KEPT=1; cd /tmp", {
      stdin: "in ",
      env: { ONCE: "once" },
      cwd: "sub",
    });
    expect(first.stdout).toBe("in once yes /workspace/sub\n");
    expect((await box.exec("echo [$ONCE$KEPT] $PWD")).stdout).toBe("[] /workspace\n");
  });

  test("a shell's folder and exported variables carry over on request", async () => {
    const box = await open({ "sub/a": "" });
    const { shell } = await box.exec("cd sub; export KEPT='a b'; LOCAL=1", { shell: {} });
    expect((await box.exec('echo "$KEPT [$LOCAL] $PWD"', { shell })).stdout).toBe("a b [] /workspace/sub\n");
  });

  test("the words of a command list reach no shell", async () => {
    const box = await open();
    expect((await box.exec(["echo", "$(touch marker);", "*"])).stdout).toBe("$(touch marker); *\n");
    expect(await box.stat("marker")).toBeUndefined();
  });

  test("cat alone ends at once, and rg with no path searches the folder", async () => {
    const box = await open({ "a.txt": "a word\n" });
    expect(await box.exec("cat")).toMatchObject({ stdout: "", exitCode: 0 });
    expect((await box.exec("rg word")).stdout).toBe("a.txt:a word\n");
  });

  test("a here-document may end the command, or never end", async () => {
    const box = await open();
    await box.exec("cat > a.txt <<'END'\n  $one\n\ttwo\nEND");
    expect(String(await box.readFile("a.txt"))).toBe("  $one\n\ttwo\n");
    expect((await box.exec("cat <<END\nno terminator", { timeoutMs: 60_000 })).timedOut).toBe(false);
    expect((await box.exec("echo ok")).stdout).toBe("ok\n");
  });

  test("set -e and exit end one command only", async () => {
    const box = await open();
    const codes = [];
    for (const command of ["set -e; false", "exit 7", "echo ok"]) {
      codes.push((await box.exec(command, { shell: {} })).exitCode);
    }
    expect(codes).toEqual([1, 7, 0]);
  });

  test("a command past its time is killed, even if it ignores TERM", async () => {
    const box = await open();
    const result = await box.exec(`${inContainer ? "trap '' TERM; " : ""}sleep 3; touch marker`, { timeoutMs: 300 });
    expect(result.timedOut).toBe(true);
    await box.exec("sleep 3; touch neighbour");
    expect((await box.exec("ls")).stdout).toBe("neighbour\n");
  });

  test("a busy loop is stopped, and the work before it stays", async () => {
    const box = await open();
    await box.exec("echo kept > before.txt");
    expect((await box.exec("while :; do :; done", { timeoutMs: 300 })).exitCode).not.toBe(0);
    expect((await box.exec("cat before.txt")).stdout).toBe("kept\n");
  });

  test("output streams as it comes, and a signal stops the command", async () => {
    const box = await open();
    const controller = new AbortController();
    const onOutput = () => controller.abort();
    const result = await box.exec("echo first; sleep 100; touch marker", { signal: controller.signal, onOutput });
    expect(result).toMatchObject({ stdout: "first\n", exitCode: 137, timedOut: false });
    expect(await box.stat("marker")).toBeUndefined();
  });

  test("a background command runs beside later ones", async () => {
    const box = await open();
    const waiting = box.exec("while [ ! -f go ]; do sleep 0.05; done; echo went", { background: true });
    await box.exec("touch go");
    expect((await waiting).stdout).toBe("went\n");
  });

  test("a stray byte loses no word, and a character split over two writes stays whole", async () => {
    const box = await open();
    expect((await box.exec("printf 'one \\376 two'")).stdout).toMatch(/^one . two$/);
    const pieces = [];
    const split = await box.exec("printf '\\342\\202'; sleep 0.1; printf '\\254'", {
      onOutput: (text) => pieces.push(text),
    });
    expect([split.stdout, pieces.join("")]).toEqual(["€", "€"]);
  });

  test("50 MB of stdin and 1 MB of command text arrive whole", async () => {
    const box = await open();
    expect((await box.exec("wc -c", { stdin: Buffer.alloc(50_000_000, "a") })).stdout.trim()).toBe("50000000");
    expect((await box.exec(`echo ${"a".repeat(1_000_000)} | wc -c`)).stdout.trim()).toBe("1000001");
  });

  test("long output keeps its head and tail, with all of it in a file on request", async () => {
    const box = await open();
    const result = await box.exec("seq 1 5000", { maxOutputBytes: 100, spillPath: "/tmp/all.txt" });
    expect(result).toMatchObject({ truncated: true, stdout: expect.stringMatching(/^1\n2\n.*bytes cut.*\n5000\n$/s) });
    expect((await box.exec("wc -l < /tmp/all.txt")).stdout.trim()).toBe("5000");
  });

  test.runIf(isThorough)("600 MB of output is cut, and a sibling keeps working", async () => {
    const [box, sibling] = await Promise.all([open(), open()]);
    const flood = box.exec("echo START; yes filler | head -c 600000000; echo END");
    expect((await sibling.exec("echo fine")).stdout).toBe("fine\n");
    const { stdout, stderr, truncated } = await flood;
    if (inContainer || truncated) {
      expect([stdout.slice(0, 6), stdout.slice(-4), truncated]).toEqual(["START\n", "END\n", true]);
    } else expect(stderr).toMatch(/limit/i);
    expect((await box.exec("echo ok")).stdout).toBe("ok\n");
  });

  test.runIf(!bareImage)("git opens no pager and no editor", async () => {
    const cwd = makeRepository();
    addEmptyCommits(cwd, 199);
    const box = await open({}, { cwd });
    expect((await box.exec("git log")).stdout).toContain("Commit 150");
    const commit = await box.exec("touch a; git add a; git commit", { timeoutMs: 60_000 });
    expect([commit.timedOut, commit.exitCode === 0]).toEqual([false, false]);
  });

  test.runIf(inContainer)("a loop started with & lives on, and its noise stays out of later results", async () => {
    const box = await open();
    const started = await box.exec("(while :; do sleep 0.1; echo noise; echo x >> /tmp/ticks; done) & echo ready");
    expect(started.stdout).toMatch(/^ready\n/m);
    await eventually(async () => expect((await box.stat("/tmp/ticks"))?.size).toBeGreaterThan(6));
    expect((await box.exec("sleep 0.3; echo quiet")).stdout).toBe("quiet\n");

    await box.stopProcesses();
    const { size } = await box.stat("/tmp/ticks");
    await sleep(400);
    expect((await box.stat("/tmp/ticks")).size).toBe(size);
  });

  test.runIf(inContainer)("a command that sends itself TERM gives 143", async () => {
    const box = await open();
    expect(await box.exec("kill -TERM $$")).toMatchObject({ exitCode: 143, timedOut: false });
  });

  test.runIf(inContainer)("pkill node harms nothing of ours", async () => {
    const box = await open();
    expect((await box.exec("touch /tmp/same; pkill node; killall node; echo alive")).stdout).toBe("alive\n");
    expect(await box.stat("/tmp/same")).toBeDefined();
    expect(box.takeNotices()).toEqual([]);
  });

  test.runIf(inContainer)("after kill -9 -1 the work goes on from its checkpoint, and the model is told", async () => {
    const box = await open({ "gone.txt": "" });
    await box.writeFile("written.txt", "one\n");
    await box.exec("echo two > made.txt; rm gone.txt");
    await box.exec("kill -9 -1; sleep 5");
    expect(box.takeNotices().join()).toMatch(/restarted from its last checkpoint/);
    expect((await box.exec("cat *.txt; ls")).stdout).toBe("two\none\nmade.txt\nwritten.txt\n");
  });

  test("a command that runs out of memory fails alone", async () => {
    const box = await open({}, { limits: { memoryMb: 256 } });
    await box.exec("echo kept > before.txt");
    const bomb = await box.exec('a=aaaaaaaa; while :; do a="$a$a"; done', { timeoutMs: patience(60_000) });
    expect([bomb.exitCode === 0, bomb.timedOut]).toEqual([false, false]);
    expect((await box.exec("cat before.txt")).stdout).toBe("kept\n");
  });
});
