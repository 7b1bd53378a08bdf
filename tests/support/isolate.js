// Gives each test file a data folder and settings of its own, and keeps the developer's credentials away from it.
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeEach, expect, vi } from "vitest";
import { withInnerGuests } from "./inner-guest.js";
import { hasInnerGuests } from "./thorough.js";

for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC_|CLAUDE)/.test(name)) delete process.env[name];
}
// It is for this process, and would cost a short one more than it saves.
delete process.env.GLIBC_TUNABLES;

// The API client obeys a developer's proxy, which cannot reach the servers that tests start.
const exempt = [process.env.no_proxy || process.env.NO_PROXY, "127.0.0.1"].filter(Boolean).join();
if (process.env.http_proxy || process.env.HTTP_PROXY)
  Object.assign(process.env, { no_proxy: exempt, NO_PROXY: exempt });

// The temporary folder is behind a link on macOS, and may have a short name on Windows. Cofferdam reports real paths.
process.env[process.platform === "win32" ? "TEMP" : "TMPDIR"] = realpathSync.native(tmpdir());

const root = mkdtempSync(join(tmpdir(), "cofferdam-test-"));
process.env.COFFERDAM_HOME = join(root, "home");
process.env.CLAUDE_CONFIG_DIR = join(root, "claude");
process.env.XDG_CONFIG_HOME = join(root, "config");
// The other systems keep the config file elsewhere.
if (process.platform !== "linux") {
  process.env.COFFERDAM_CONFIG = join(root, "config.json");
  writeFileSync(process.env.COFFERDAM_CONFIG, "");
}
if (hasInnerGuests(expect.getState().testPath)) {
  const launcher = await import("../../src/sandbox/backends/wasm/launch.js");
  const launch = withInnerGuests(launcher.launchGuest);
  beforeEach(() => void vi.spyOn(launcher, "launchGuest").mockImplementation(launch));
}
afterAll(() => {
  // The next file runs in this process too.
  vi.useRealTimers().unstubAllEnvs().unstubAllGlobals().restoreAllMocks();
  rmSync(root, { recursive: true, force: true });
});
