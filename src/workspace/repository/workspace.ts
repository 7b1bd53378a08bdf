// Finds the repositories of a folder, its own and those within it, and copies each.
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import pLimit from "p-limit";
import { messageOf } from "../../protocol/errors.js";
import { lstatIfPresent } from "../disk.js";
import { folderOf, foldersAbove } from "../paths.js";
import { findRoot } from "../snapshot/git.js";
import { describeRepository, pathInside, readIgnoreFile } from "../snapshot/repository.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import type { Store } from "../store/store.js";
import { type Copy, type CopyOptions, copyRepository } from "./copy.js";
import { FOLDER, fileOf, type GitFiles, type LateFile, type WorkingFile } from "./files.js";
import { type Location, locate } from "./source.js";

const COPIES_AT_ONCE = 4;

/** Git takes this for a repository, so `git clean` spares its folder, and then refuses to work in it. */
const UNUSABLE: GitFiles = new Map([
  ["objects", FOLDER],
  ["refs", FOLDER],
  ["HEAD", fileOf("ref: refs/heads/main\n")],
  ["config", fileOf("[core]\n\trepositoryformatversion = 1\n[extensions]\n\tnotCopiedIntoTheSandbox = true\n")],
]);

export interface Repositories {
  /** The folders that have a `.git`: "" or "vendor/lib/". */
  roots: string[];
  /** Those of them that need their index refreshed before any command. */
  needFileTimes: string[];
  files: GitFiles;
  contents: Map<string, LateFile>;
  /** Submodules that are not checked out. Git would take a missing folder for a deletion. */
  emptyFolders: string[];
  /** For the user: which repository could not be copied, and why. */
  problems: string[];
}

export async function copyRepositories(
  store: Store,
  folder: string,
  snapshot: Snapshot,
  { diskBytes, checkout, signal }: { diskBytes: number } & Pick<CopyOptions, "checkout" | "signal">,
): Promise<Repositories> {
  const result: Repositories = {
    roots: [],
    needFileTimes: [],
    files: new Map(),
    contents: new Map(),
    emptyFolders: [],
    problems: [],
  };
  const { hide, withheld, ignoreRules } = snapshot.surroundings;
  const workingFiles = filesByRoot(store, folder, snapshot);
  const free = diskBytes - snapshot.files.reduce((sum, { size }) => sum + size, 0);
  // Steps of a power of two, as the budget is part of the cache's key.
  const maxBytes = Math.min(diskBytes / 4, 2 ** Math.floor(Math.log2(Math.max(1, free / 3))));
  const limit = pLimit(COPIES_AT_ONCE);

  const add = async (root: string, outer: Outer[]) => {
    const path = resolve(folder, root);
    let [location, copy]: [Location | undefined, Copy | undefined] = [undefined, undefined];
    try {
      const [found, described] = findRoot(path)
        ? await limit(() => Promise.all([locate(path), describeRepository(path)]))
        : [];
      location = described?.inRepository && !(root && found?.prefix) ? found : undefined;
      if (location && root && !belongsHere(location, folder, outer))
        throw new Error("its .git leads out of the folder");
      const twin = outer.find((each) => each.location.commonDir === location?.commonDir)?.root;
      const parent = outer.at(-1);
      const options = {
        privacy: {
          hide,
          withheld,
          root,
          twin,
          ignoreRules: root
            ? [...(described?.outerRules ?? []), ...ignoreRules.filter(({ prefix }) => prefix === undefined)]
            : ignoreRules,
        },
        workingFiles: workingFiles.get(root) ?? new Map(),
        checkout: root ? undefined : checkout,
        recorded: parent?.submodules.get(root.slice(parent.root.length, -1)),
      };
      copy = location && (await limit(copyRepository, location, { ...options, maxBytes, signal }));
      if (copy) include(result, root, copy, folder);
    } catch (error) {
      signal.throwIfAborted();
      result.problems.push(`The sandbox has no git repository${root && ` in ${root}`}: ${messageOf(error)}`);
      if (root)
        include(
          result,
          root,
          { files: UNUSABLE, contents: new Map(), submodules: new Map(), needsFileTimes: false },
          folder,
        );
    }
    const chain = location ? [...outer, { root, location, submodules: copy?.submodules ?? new Map() }] : outer;
    const within = [...workingFiles.keys()].filter(
      (inner) => inner && rootAbove(inner.slice(0, -1), workingFiles) === root,
    );
    await Promise.all(within.map((inner) => add(inner, chain)));
  };
  await add("", []);
  return result;
}

interface Outer {
  root: string;
  location: Location;
  submodules: Map<string, string>;
}

function include(
  result: Repositories,
  root: string,
  { files, contents, submodules, needsFileTimes }: Copy,
  folder: string,
): void {
  result.roots.push(root);
  if (needsFileTimes) result.needFileTimes.push(root);
  for (const [name, file] of files) result.files.set(`${root}.git/${name}`, file);
  for (const [name, file] of contents) result.contents.set(`${root}.git/${name}`, file);
  for (const path of submodules.keys()) {
    if (lstatIfPresent(join(folder, root, path))?.isDirectory()) result.emptyFolders.push(root + path);
  }
}

/** For the folder and each folder with a `.git` within it: the snapshot's files, by their path there. */
function filesByRoot(store: Store, folder: string, { files }: Snapshot): Map<string, Map<string, WorkingFile>> {
  const direct = new Set(files.map(({ path }) => folderOf(path)));
  const folders = new Set([...direct].flatMap((path) => (path ? [...foldersAbove(path), path] : [])));
  const nested = [...folders].filter((path) => lstatIfPresent(`${folder}/${path}/.git`));
  const byRoot = new Map(
    ["", ...nested.map((path) => `${path}/`)].map((root) => [root, new Map<string, WorkingFile>()]),
  );
  for (const { path, oid, size, mtimeMs } of files) {
    const file = { oid, size, mtimeMs, open: () => store.objects.open(oid) };
    // A repository may track files below another's root.
    for (const root of ["", ...(nested.length > 0 ? foldersAbove(path).map((above) => `${above}/`) : [])]) {
      byRoot.get(root)?.set(path.slice(root.length), file);
    }
  }
  return byRoot;
}

function rootAbove(path: string, roots: Map<string, unknown>): string {
  return (
    foldersAbove(path)
      .map((above) => `${above}/`)
      .findLast((root) => roots.has(root)) ?? ""
  );
}

/** A `.git` file can name any repository of the host. It must lie in the folder or an outer one, or point back. */
function belongsHere({ folder, gitDir, commonDir }: Location, top: string, outer: Outer[]): boolean {
  const homes = [top, ...outer.map(({ location }) => location.commonDir)];
  if (homes.some((home) => pathInside(home, commonDir) !== undefined)) return true;
  const back = resolve(gitDir, readIgnoreFile(join(gitDir, "gitdir")).trim());
  return (
    dirname(dirname(gitDir)) === commonDir && fs.existsSync(back) && fs.realpathSync.native(dirname(back)) === folder
  );
}
