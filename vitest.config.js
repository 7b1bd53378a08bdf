import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { nativeGitSource } from "./scripts/build-packages.mjs";
import { skipUnfitFiles } from "./tests/support/hosts.js";
import { patience } from "./tests/support/patience.js";
import { CHEAP_FORKS, isThorough } from "./tests/support/thorough.js";

const files = readdirSync("tests", { recursive: true })
  .filter((path) => /\.test\.[jt]s$/.test(path))
  .map((path) => `tests/${path.replaceAll("\\", "/")}`);
const mocksModules = (file) => /vi\.mock\(|\.resetModules\(/.test(readFileSync(file, "utf8"));

/** The source is tested with isomorphic-git as the build has it. */
const nativeGit = {
  name: "native-git",
  enforce: "pre",
  resolveId: (id) => (id === "isomorphic-git" ? "\0isomorphic-git" : undefined),
  load: (id) => (id === "\0isomorphic-git" ? nativeGitSource() : undefined),
};

const project = (name, isolate) => ({
  plugins: [skipUnfitFiles, nativeGit],
  test: {
    name,
    isolate,
    // In a quick run, V8 would spend more on optimising the code than that saves.
    execArgv: isThorough ? [] : ["--no-opt"],
    env: CHEAP_FORKS,
    include: files.filter((file) => mocksModules(file) === isolate),
    setupFiles: ["tests/support/isolate.js"],
    // Generous, as no test measures time: these only stop a hang.
    testTimeout: patience(120_000),
    hookTimeout: patience(120_000),
  },
});

export default defineConfig({
  test: {
    // Loading the source anew for each file would cost more than most files' tests. So a test undoes what it changes.
    projects: [project("shared", false), project("mocking", true)],
    globalSetup: ["tests/support/global-setup.js"],
    // Many tests wait on a sandbox, so even two cores serve three at once.
    maxWorkers: Math.max(3, availableParallelism() - 1),
  },
});
