import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import { onTestFinished } from "vitest";

/** A temporary folder that holds `files` (path → content) and goes when the test ends. */
export function makeFolder(files = {}) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "cofferdam-folder-")));
  onTestFinished(() => fs.rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

/** The same, as a git repository with `files` committed on main. */
export function makeRepository(files = {}) {
  const folder = makeFolder(files);
  git(folder, "init", "-q", "-b", "main");
  git(folder, "add", "-A");
  git(folder, "commit", "-q", "--allow-empty", "-m", "Start");
  return folder;
}

/** "Commit 1" and so on, on main, through one process. */
export function addEmptyCommits(folder, count) {
  const commits = Array.from({ length: count }, (_, index) => {
    const head = `commit refs/heads/main\ncommitter Test <test@example.test> now\n`;
    return `${head}data <<END\nCommit ${index + 1}\nEND\n${index === 0 ? "from refs/heads/main^0\n" : ""}`;
  });
  execFileSync("git", ["fast-import", "--quiet", "--date-format=now"], { cwd: folder, input: commits.join("\n") });
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content);
  }
}

export function git(folder, ...args) {
  const settings = ["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "maintenance.auto=false"];
  return execFileSync("git", [...settings, ...args], { cwd: folder, encoding: "utf8", stdio: "pipe" });
}

/** Every path under `folder`, `.git` included, with its mode and a hash of its bytes. */
export function fingerprint(folder) {
  const found = {};
  for (const entry of fs.readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (entry.isDirectory()) continue;
    const path = join(entry.parentPath, entry.name);
    const bytes = entry.isSymbolicLink() ? fs.readlinkSync(path) : fs.readFileSync(path);
    const mode = fs.lstatSync(path).mode.toString(8);
    found[path.slice(folder.length + 1).replaceAll(sep, "/")] =
      `${mode} ${createHash("sha1").update(bytes).digest("hex")}`;
  }
  return found;
}
