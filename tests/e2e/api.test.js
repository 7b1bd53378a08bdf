import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer as createTlsServer } from "node:tls";
import { describe, expect, test } from "vitest";
import { listen, siteAuthority } from "../network/support.js";
import { describeDocker, describeEachBackend } from "../support/backends.js";
import { makeFolder } from "../support/folders.js";
import { openApi } from "../support/queries.js";
import { call, progress, thinking } from "../support/scripted-api.js";
import { cofferdam, start, until } from "./command.js";

const run = (args, env) => cofferdam(["run", "Go", "--backend", "wasm", ...args], { cwd: makeFolder(), env });
const splice = (socket, port) => pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});

describe("the host's proxy", () => {
  /** An API on http and on https, and a proxy that leads only to them. */
  async function setUp() {
    const api = await openApi(() => "Done.");
    const apiPort = Number(new URL(api.url).port);
    const SNICallback = (name, done) => siteAuthority.contextFor(name).then((context) => done(null, context));
    const secure = await listen(createTlsServer({ SNICallback }, (socket) => splice(socket, apiPort)));
    const seen = [];
    const note = ({ method, url, headers }) => seen.push([method, url, headers["proxy-authorization"]]);
    const server = createServer((incoming, response) => {
      note(incoming);
      const { method, headers } = incoming;
      const onward = request(`${api.url}/v1/messages`, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      );
      incoming.pipe(onward);
    }).on("connect", (incoming, socket) => {
      note(incoming);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      splice(socket, secure.port);
    });
    const proxy = await listen(server);
    const unset = ["https_proxy", "http_proxy", "no_proxy"].flatMap((name) => [name, name.toUpperCase()]);
    const env = {
      ...Object.fromEntries(unset.map((name) => [name, undefined])),
      ...api.env,
    };
    return { api, seen, env, proxy: proxy.address, secure: `localhost:${secure.port}` };
  }

  test("HTTPS_PROXY gets a tunnel, with its credentials, which the API never sees", async () => {
    const { api, seen, env, proxy, secure } = await setUp();
    const { stdout } = await run([], {
      ...env,
      ANTHROPIC_BASE_URL: `https://${secure}`,
      NODE_EXTRA_CA_CERTS: join(makeFolder({ "ca.pem": siteAuthority.certificate }), "ca.pem"),
      HTTPS_PROXY: `http://me:p%40ss@${proxy}`,
    });
    expect([stdout, seen]).toEqual(["Done.\n", [["CONNECT", secure, `Basic ${btoa("me:p@ss")}`]]]);
    expect(api.requests[0].headers["proxy-authorization"]).toBeUndefined();
  });

  test("http_proxy carries a plain request, a provider's too", async () => {
    const { api, seen, env, proxy } = await setUp();
    const foundry = {
      CLAUDE_CODE_USE_FOUNDRY: "1",
      ANTHROPIC_FOUNDRY_BASE_URL: api.url,
      ANTHROPIC_FOUNDRY_API_KEY: "k",
    };
    for (const more of [{}, foundry])
      expect((await run([], { ...env, ...more, http_proxy: proxy })).stdout).toBe("Done.\n");
    expect(seen).toEqual(Array(2).fill(["POST", `${api.url}/v1/messages`, undefined]));
  });

  test.each([
    ["example.test, 127.0.0.1", 0],
    ["127.0.0.0/8", 0],
    ["*", 0],
    ["10.0.0.0/8,::1,127.0.0.1:1", 1],
  ])("with NO_PROXY=%s it gets %i requests", async (list, count) => {
    const { seen, env, proxy } = await setUp();
    const { stdout } = await run([], { ...env, HTTP_PROXY: proxy, NO_PROXY: list });
    expect([stdout, seen.length]).toEqual(["Done.\n", count]);
  });

  test("one that cannot be used is named, and not passed by", async () => {
    const { api, env, proxy } = await setUp();
    const { stderr, code } = await run([], { ...env, HTTP_PROXY: `socks5://${proxy}` });
    expect(stderr).toContain("HTTP_PROXY must be an http:// or https:// URL");
    expect([code, api.requests]).toEqual([1, []]);
  });
});

test("a provider's package is asked for when it is missing, and found beside the user's program", async () => {
  const installed = makeFolder();
  for (const name of ["dist", "package.json"]) cpSync(name, join(installed, name), { recursive: true });
  mkdirSync(join(installed, "node_modules"));
  const link = (name, folder) => symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name));
  for (const name of readdirSync("node_modules")) if (name !== "@anthropic-ai") link(name, installed);
  const api = await openApi(["Done."]);
  const env = {
    COFFERDAM_HOME: process.env.COFFERDAM_HOME,
    CLAUDE_CODE_USE_BEDROCK: "1",
    ANTHROPIC_BEDROCK_BASE_URL: api.url,
    AWS_BEARER_TOKEN_BEDROCK: "dummy",
  };
  const cli = join(installed, "dist/cli.js");
  const runIn = (cwd, main = cli, ...more) => {
    const args = [main, "run", "Go", "--backend", "wasm", "--tools", "TodoRead", ...more];
    return new Promise((done) => execFile(process.execPath, args, { cwd, env }, (_error, out, err) => done(out + err)));
  };
  const project = makeFolder({ "node_modules/.keep": "", "main.mjs": `import ${JSON.stringify(cli)};` });
  link("@anthropic-ai", project);

  // A folder that is only worked on supplies no code.
  expect(await runIn(makeFolder(), cli, "-C", project)).toContain("npm install @anthropic-ai/bedrock-sdk");
  expect(await runIn(project)).toContain("npm install @anthropic-ai/bedrock-sdk");
  expect(api.requests).toEqual([]);
  expect(await runIn(project, join(project, "main.mjs"))).toMatch(/^Done\./);
});

test("what a model says between calls is shown, as text, and another model's reasoning is not", async () => {
  const said = await openApi([[progress("Listing\x1b[2J the files."), call("Glob", { pattern: "*" })], "Done."]);
  expect((await run([], said.env)).stderr).toContain("Listing<U+001B>[2J the files.\n✓ Glob");
  const reasoned = await openApi([[thinking("Private musing."), "Done."]]);
  expect((await run(["--model", "claude-opus-4-6"], reasoned.env)).stderr).not.toContain("musing");
});

test.each([
  [[], /has no network access[\s\S]*No port is forwarded/],
  [["--setup", "true", "--setup-allow-domain", "example.test"], /has no network access/],
  [
    ["--allow-domain", "*.example.test", "--deny-domain", "a.example.test"],
    /allows: \*\.example\.test\. It refuses: a\./,
  ],
  [["--host", "db.test=127.0.0.1:1"], /allows: db\.test\./],
])("with %j the system prompt says what the network is", async (flags, expected) => {
  const api = await openApi(["Done."]);
  await run(flags, api.env);
  expect(api.requests[0].system).toMatch(expected);
});

describeDocker("on docker", () => {
  test("the first request's system prompt names the forwarded ports", async () => {
    const api = await openApi([call("Bash", { command: "true" }), "Done."]);
    const args = ["run", "Go", "--backend", "docker", "--port", "38421", "--port", "38422"];
    expect((await cofferdam(args, { cwd: makeFolder(), env: api.env })).code).toBe(0);
    expect(api.requests[0].system).toMatch(/forwarded ports, and no others: 38421, 38422\./);
    expect(api.requests[1].lastText).not.toContain("context-update");
  });
});

describeEachBackend("a host that sleeps", ({ backend }) => {
  test.skipIf(process.platform === "win32")("past a command's limit still gets its real result", async () => {
    const line = "echo begun; sleep 1; echo ended; exit 3";
    const running = start(["exec", "--backend", backend, "--timeout", "6s", "--", line], { cwd: makeFolder() });
    await until(() => expect(running.output().stdout).toContain("begun"));
    running.child.kill("SIGSTOP");
    await sleep(7000);
    running.child.kill("SIGCONT");
    expect(await running.ended).toMatchObject({ stdout: "begun\nended\n", code: 3 });
  });
});
