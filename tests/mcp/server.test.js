import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, it, onTestFinished, vi } from "vitest";
import { readAuditLog } from "../../src/audit/read.js";
import { CLI, cofferdam } from "../e2e/command.js";
import { describeEachBackend } from "../support/backends.js";
import { fingerprint, makeFolder } from "../support/folders.js";
import { isPosix } from "../support/hosts.js";
import { textOf } from "./support.js";

async function outputOf(...args) {
  const { code, stdout, stderr } = await cofferdam(args);
  expect(code, stderr).toBe(0);
  return stdout;
}

async function serve(cwd, backend, ...flags) {
  const args = [CLI, "mcp", "-C", cwd, "--backend", backend, ...flags];
  const transport = new StdioClientTransport({ command: process.execPath, args, env: process.env, stderr: "pipe" });
  let stderr = "";
  transport.stderr.on("data", (data) => {
    stderr += data;
  });
  const client = new Client({ name: "test", version: "1" });
  const closed = new Promise((done) => Object.assign(client, { onclose: done }));
  onTestFinished(() => client.close());
  await client.connect(transport);
  const call = async (name, input = {}, options) => {
    const result = await client.callTool({ name, arguments: input }, undefined, { timeout: 120_000, ...options });
    return { ...result, text: textOf(result) };
  };
  const savedIds = () => [...stderr.matchAll(/cofferdam review (\S+)/g)].map(([, id]) => id);
  return { client, transport, call, closed, savedIds };
}

describeEachBackend("cofferdam mcp", ({ backend }) => {
  it("has saved a call by the time it answers", async () => {
    const cwd = makeFolder();
    const { transport, call, closed } = await serve(cwd, backend);
    await call("Bash", { command: "for i in $(seq 3000); do echo $i > f$i; done" });
    process.kill(transport.pid, "SIGKILL");
    await closed;
    expect(JSON.parse(await outputOf("changes", "-C", cwd, "--json"))[0].files).toHaveLength(3000);
  });

  it("edits and runs in a sandbox, and the folder changes only on merge", async () => {
    const cwd = makeFolder({ "a.txt": "old\n" });
    const before = fingerprint(cwd);
    const { client, call } = await serve(cwd, backend);
    expect((await call("Read", { file_path: join(cwd, "a.txt") })).text).toContain("old");
    const [edit, bash] = await Promise.all([
      call("Edit", { file_path: "a.txt", old_string: "old", new_string: "new" }),
      call("Bash", { command: "cat a.txt | tee b.txt" }),
    ]);
    expect([edit.isError, bash.text.trim()]).toEqual([false, "new"]);
    expect((await call("Grep", { pattern: "new" })).text).toContain("b.txt");
    const shown = (await call("ShowChange")).text;
    expect(shown).toMatch(/modified a.txt\nadded b.txt[\s\S]*-old\n\+new/);
    await client.close();

    expect(fingerprint(cwd)).toEqual(before);
    const [, id] = /cofferdam review (\S+)/.exec(shown);
    await outputOf("-C", cwd, "merge", id);
    expect(readFileSync(join(cwd, "b.txt"), "utf8")).toBe("new\n");
    const calls = (await readAuditLog(id)).entries.filter(({ type }) => type === "tool_call");
    expect(calls.map(({ tool }) => tool)).toEqual(["Read", "Edit", "Bash", "Grep", "ShowChange"]);
  });
});

it("offers only what the rules allow, and no way to merge", async () => {
  const cwd = makeFolder({ "private.txt": "MARKER", "open.txt": "MARKER" });
  const rules = ["--allowed-tools", "Read,Grep,Edit(src/**)", "--disallowed-tools", "Read(./private.txt),NotebookEdit"];
  const { client, call } = await serve(cwd, "wasm", ...rules);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual([
    "Read",
    "Write",
    "Edit",
    "Grep",
    "ShowChange",
    "OpenSandbox",
    "CloseSandbox",
  ]);
  expect((await call("Grep", { pattern: "MARKER" })).content[0].text).toMatch(/^(?![\s\S]*private)[\s\S]*open.txt/);
  for (const [name, input] of [
    ["Bash", { command: "touch x" }],
    ["Write", { file_path: "x", content: "" }],
    ["Merge", {}],
    ["Read", { file_path: "open.txt", sandbox: "x" }],
  ]) {
    expect((await call(name, input)).isError).toBe(true);
  }
  expect((await call("ShowChange")).text).toBe("Nothing has changed.");
  expect((await call("Write", { file_path: "src/x", content: "" })).isError).toBe(false);
});

it.runIf(isPosix)("keeps sandboxes apart, and saves them all on a signal in mid-command", async () => {
  const cwd = makeFolder({ "a.txt": "a" });
  const { call, transport, closed, savedIds } = await serve(cwd, "wasm");
  await call("Write", { file_path: "main.txt", content: "" });
  await call("OpenSandbox");
  await call("OpenSandbox", { from: "main" });
  const list = async (sandbox) =>
    (await call("Bash", { command: `touch ${sandbox}; ls`, sandbox })).text.trim().split("\n");
  expect(await list("sandbox-2")).toEqual(["a.txt", "sandbox-2"]);
  expect(await list("sandbox-3")).toEqual(["a.txt", "main.txt", "sandbox-3"]);
  expect((await call("CloseSandbox", { sandbox: "sandbox-3" })).text).toContain("added sandbox-3");

  call("Bash", { command: "sleep 100" }).catch(() => {});
  await vi.waitFor(
    async () => expect(JSON.stringify(await readAuditLog(undefined, { cwd }))).toContain("sleep 100"),
    60_000,
  );
  process.kill(transport.pid, "SIGTERM");
  await closed;
  const files = [];
  for (const id of savedIds()) files.push(/^diff --git a\/(\S+)/m.exec(await outputOf("-C", cwd, "diff", id))?.[1]);
  expect(files.sort()).toEqual(["main.txt", "sandbox-2", "sandbox-3"]);
});

it("goes on after the user has merged, and loses nothing when it is killed", async () => {
  const cwd = makeFolder();
  const { call, transport, closed } = await serve(cwd, "wasm");
  const writeAndShow = async (file_path) => {
    await call("Write", { file_path, content: file_path });
    return (await call("ShowChange"))._meta["cofferdam/details"].change;
  };
  await outputOf("-C", cwd, "merge", (await writeAndShow("one")).id);
  const { id, files } = await writeAndShow("two");
  expect(files.map(({ path }) => path)).toEqual(["two"]);
  process.kill(transport.pid, "SIGKILL");
  await closed;
  await outputOf("-C", cwd, "merge", id);
  expect(Object.keys(fingerprint(cwd)).sort()).toEqual(["one", "two"]);
});

it("ends by itself when its input does, and refuses a malformed rule", async () => {
  const start = (...flags) => cofferdam(["mcp", "-C", makeFolder(), "--backend", "wasm", ...flags], { input: "" });
  expect(await start()).toMatchObject({ code: 0, stdout: "", stderr: "" });
  expect((await start("--allowed-tools", "Bash(")).stderr).toContain('malformed rule, "Bash("');
});

it("obeys the deny and ask rules of the project's settings", async () => {
  const permissions = { deny: ["Read(./private.txt)"], ask: ["Bash(touch:*)"] };
  const files = { "private.txt": "MARKER\n", "open.txt": "OPEN\n" };
  const cwd = makeFolder({ ...files, ".claude/settings.json": JSON.stringify({ permissions }) });
  const { call } = await serve(cwd, "wasm");
  expect((await call("Bash", { command: "touch made.txt" })).text).toContain("nobody to ask");
  expect((await call("Bash", { command: "ls *.txt" })).text).toBe("open.txt");
  expect((await call("Read", { file_path: "private.txt" })).text).toContain("denied");
});
