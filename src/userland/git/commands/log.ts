// The subcommands that list commits.
import { compile, escapeText, translate } from "../../commands/patterns.js";
import { refuse } from "../../process/process.js";
import type { Change } from "../diff/changes.js";
import type { FileDiff } from "../diff/patch.js";
import { Pathspec } from "../files/paths.js";
import { ancestors } from "../history/ancestry.js";
import { subjectOf } from "../history/pretty.js";
import { CommitPrinter, PRINT_SPEC } from "../history/printer.js";
import { mustResolve, splitOperands } from "../history/revisions.js";
import { changesOf, type Visit, WALK_SPEC, walk } from "../history/walk.js";
import type { Repository, Subcommand } from "../repository.js";
import { type Commit, parseHeaders } from "../store/objects.js";
import { MODE, sortPaths } from "../store/snapshot.js";
import { formatDate, formatPerson, parseStamp } from "../store/stamp.js";
import { type Arguments, GitError, parseArguments } from "../subcommand.js";

export const log: Subcommand = async (git, args) => {
  const options = parseArguments(args, `${WALK_SPEC} ${PRINT_SPEC} graph S= G=`);
  const printer = new CommitPrinter(git, options);
  const filtersByDiff = options.has("S", "G", "diff-filter");
  const selected = async ({ commit, changes }: Visit): Promise<Change[] | undefined> => {
    if ((printer.view.isSilent && !filtersByDiff) || (commit.parents.length > 1 && !options.has("first-parent")))
      return undefined;
    const all = await printer.view.select(await changes());
    return options.has("S", "G") ? (await printer.view.analyse(all)).filter(pickaxe(options)) : all;
  };
  for await (const visit of walk(
    git,
    options,
    async (next) => !filtersByDiff || Boolean((await selected(next))?.length),
  ))
    await printer.print(visit.commit, await selected(visit), visit);
  return 0;
};

/** -S wants a change in how often a text occurs; -G, a changed line that matches. */
function pickaxe(options: Arguments): (diff: FileDiff) => boolean {
  const text = options.get("S");
  const pattern = compile(
    text ? escapeText(text) : translate(options.get("G") ?? "", "extended"),
    options.has("i") ? "gim" : "gm",
  );
  const count = (lines: string[]) => lines.join("").match(pattern)?.length ?? 0;
  return ({ oldLines, newLines, edits }) =>
    text
      ? count(oldLines) !== count(newLines)
      : edits.some((edit) =>
          [...oldLines.slice(edit.oldStart, edit.oldEnd), ...newLines.slice(edit.newStart, edit.newEnd)].some((line) =>
            count([line.replace(/\n$/, "")]),
          ),
        );
}

export const revList: Subcommand = async (git, args) => {
  const options = parseArguments(args, `${WALK_SPEC} count left-right oneline abbrev-commit parents`);
  if (options.has("left-right")) return countSides(git, options);
  if (options.operands.length === 0 && !options.has("all", "branches", "tags"))
    throw new GitError("usage: git rev-list [<options>] <commit>... [--] [<path>...]", 129);
  const id = options.has("abbrev-commit") ? "%h" : "%H";
  const printer = new CommitPrinter(git, options, { pretty: options.has("parents") ? `${id}% P` : id });
  let count = 0;
  for await (const { commit } of walk(git, options)) {
    count += 1;
    if (!options.has("count")) await printer.print(commit, undefined);
  }
  if (options.has("count")) await git.print(`${count}\n`);
  return 0;
};

/** How far two branches have gone apart. */
async function countSides(git: Repository, options: Arguments): Promise<number> {
  const sides = options.operands.join(" ").split("...");
  if (sides.length !== 2 || options.given.length !== 2 || !options.has("count"))
    refuse("--left-right but with --count a...b");
  const history = async (name = "") => ancestors(git, [await mustResolve(git, name || "HEAD", "commit")]);
  const [left, right] = [await history(sides[0]), await history(sides[1])];
  const common = [...left].filter((oid) => right.has(oid)).length;
  await git.print(`${left.size - common}\t${right.size - common}\n`);
  return 0;
}

export const shortlog: Subcommand = async (git, args) => {
  if (args.includes("--committer")) refuse("the option --committer");
  const options = parseArguments(args, `${WALK_SPEC} s|summary numbered|n e|email`);
  if (git.worktree.find(".mailmap")) refuse("showing names through .mailmap");
  // Off a terminal, git reads a log from standard input unless it is given commits.
  if (options.operands.length === 0 && !options.has("all", "branches", "tags"))
    return (await git.process.stdin.readAll()).length === 0 ? 0 : refuse("shortlog from standard input");
  const subjects = new Map<string, string[]>();
  for await (const { commit } of walk(git, options)) {
    const name = options.has("e") ? formatPerson(commit.author) : commit.author.name;
    subjects.set(name, [subjectOf(commit.message), ...(subjects.get(name) ?? [])]);
  }
  const authors = sortPaths(subjects.keys()).map((name) => ({ name, lines: subjects.get(name) ?? [] }));
  if (options.has("numbered")) authors.sort((a, b) => b.lines.length - a.lines.length);
  await git.printLines(
    authors.flatMap(({ name, lines }) =>
      options.has("s")
        ? `${String(lines.length).padStart(6)}\t${name}`
        : [`${name} (${lines.length}):`, ...lines.map((line) => `      ${line}`), ""],
    ),
  );
  return 0;
};

export const reflog: Subcommand = async (git, args) => {
  if (/^(expire|delete|exists)$/.test(args[0] ?? "")) refuse(`reflog ${args[0]}`);
  return printReflog(git, ["--oneline", ...args.slice(args[0] === "show" ? 1 : 0)]);
};

export async function printReflog(git: Repository, args: string[]): Promise<number> {
  const options = parseArguments(args, `${PRINT_SPEC} # n|max-count=`);
  if (options.has("date") || /^[a-z]*$/.test(options.get("pretty") ?? "%"))
    refuse("a reflog with dates or in a named format");
  const [name = "HEAD"] = options.operands;
  await mustResolve(git, name);
  const printer = new CommitPrinter(git, options);
  const entries = git.refs.log(git.refs.find(name) ?? name).slice(0, options.number(options.last("#", "n") ?? "n"));
  for (const [at, { oid, message }] of entries.entries()) {
    const commit = await git.objects.commit(oid);
    const changes = printer.view.isSilent ? undefined : await printer.view.select(await changesOf(git, commit));
    await printer.print(commit, changes, { reflog: { gd: `${name}@{${at}}`, gs: message } });
  }
  return 0;
}

export const show: Subcommand = async (git, args) => {
  const options = parseArguments(args, `${PRINT_SPEC} s|no-patch|quiet first-parent # n|max-count=`);
  const { revisions, paths } = await splitOperands(git, options);
  const printer = new CommitPrinter(git, options, { diff: "p" });
  if (
    options.has("#", "n") ||
    (!git.refs.head && revisions.length === 0) ||
    revisions.some(({ isExcluded }) => isExcluded)
  )
    return log(git, printer.view.shows("p") ? ["-p", ...args] : args);
  const pathspec = new Pathspec(git, paths);

  const showObject = async (oid: string, name: string): Promise<void> => {
    const { type, content } = await git.objects.read(oid);
    if (type === "blob") return git.print(content);
    if (type === "tree") {
      const names = Array.from(
        await git.objects.tree(oid),
        ([file, { mode }]) => `${file}${mode === MODE.tree ? "/" : ""}\n`,
      );
      return printer.printOther(`tree ${name}\n\n${names.join("")}`);
    }
    if (type === "tag") {
      const { all, message } = parseHeaders(content);
      const tagger = parseStamp(all("tagger").join());
      if (options.has("date")) refuse("showing a tag with --date");
      const date = options.has("pretty") ? "" : `Date:   ${formatDate(tagger)}\n`;
      await printer.printOther(
        `tag ${all("tag")}\n${options.has("oneline") ? "" : `Tagger: ${formatPerson(tagger)}\n${date}`}\n${message}`,
      );
      return showObject(all("object").join(), name);
    }
    const commit = await git.objects.commit(oid);
    const changes = await changesOf(git, commit, pathspec);
    if (changes.length === 0 && !pathspec.isEmpty) return;
    const isCombined =
      commit.parents.length > 1 &&
      !options.has("first-parent") &&
      ["p", "name-only", "name-status", "raw"].some((format) => printer.view.shows(format));
    await printer.print(commit, await printer.view.select(isCombined ? await combined(git, commit, changes) : changes));
  };
  for (const { oid, name } of revisions.length > 0
    ? revisions
    : [{ oid: await mustResolve(git, "HEAD"), name: "HEAD" }])
    await showObject(oid, name);
  return 0;
};

/** Of a merge, git shows only files that differ from every parent. Most merges have none. */
async function combined(git: Repository, commit: Commit, changes: Change[]): Promise<Change[]> {
  const others = new Set((await changesOf(git, commit, undefined, commit.parents[1])).map(({ path }) => path));
  return changes.some(({ path }) => others.has(path))
    ? refuse("the combined diff of a merge (try --first-parent)")
    : [];
}
