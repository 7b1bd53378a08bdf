// Chooses the commits that a sandbox gets: the recent ones, and those that tie HEAD to its branches and its last tag.
import { askGit, runGit } from "../snapshot/git.js";
import type { Source } from "./source.js";

const RECENT_COMMITS = 250;

export interface Commit {
  id: string;
  /** Empty where the history is cut. */
  parents: string[];
}

export interface Selection {
  /** Parents first. */
  commits: Commit[];
  /** For each commit that was asked for and is here: itself, or in a subfolder its newest ancestor that touches it. */
  tips: Map<string, string>;
}

export interface Wanted {
  /** They come along in any case, with as much of their history as fits. */
  required: string[];
  /** Each comes along only with all that lies between it and HEAD, as a part of that would give wrong answers. */
  optional: string[];
}

/** The commit of the tag that `git describe` names with these options. */
export async function nearestTag({ folder, head, tags }: Source, ...options: string[]): Promise<string | undefined> {
  if (tags.size === 0) return undefined;
  const name = head && (await askGit(folder, ["describe", "--abbrev=0", ...options, head]));
  return name && askGit(folder, ["rev-parse", "--verify", `refs/tags/${name}^{commit}`]);
}

/** `limit` bounds the commits between HEAD and any one branch or tag. */
export async function selectCommits(source: Source, wanted: Wanted, limit: number, signal: AbortSignal) {
  const list = async (...args: string[]) => {
    const output = await runGit(source.folder, ["rev-list", ...args, "--", ...(source.prefix ? ["."] : [])], {
      signal,
    });
    return Array.from(String(output).matchAll(/^-?(.+)$/gm), ([, row = ""]) => row.split(" "));
  };
  const tips = new Map<string, string>();
  const findTip = async (id: string) => (source.prefix ? (await list("--max-count=1", id))[0]?.[0] : id);

  // What must be here for each tip to meet HEAD.
  const spans = new Map<string, string[]>();
  const head = source.head && (await findTip(source.head));
  for (const id of new Set([...wanted.required, ...wanted.optional])) {
    const tip = id === source.head ? head : await findTip(id);
    if (!tip) continue;
    const between =
      head && tip !== head ? await list("--boundary", `--max-count=${limit + 1}`, `${tip}...${head}`) : [];
    if (between.length <= limit) spans.set(id, [tip, ...between.flat()]);
    if (wanted.required.includes(id) || spans.has(id)) tips.set(id, tip);
  }
  if (tips.size === 0) return { commits: [], tips };

  // In date order no parent precedes its child, so the first rows hold every path between any two of them.
  const starts = [...new Set(tips.values())];
  const rows = await list("--parents", "--date-order", `--max-count=${3 * limit}`, ...starts);
  const position = new Map(rows.map(([id], index) => [id, index]));
  let depth = 0;
  for (const [id, span] of spans) {
    // In a subfolder, the commit where two lines meet may not touch it.
    const needed = span.filter((each, index) => index === 0 || !source.prefix || position.has(each));
    const deepest = needed.reduce((most, each) => Math.max(most, position.get(each) ?? rows.length), 0);
    if (deepest < rows.length) depth = Math.max(depth, deepest + 1);
    else if (!wanted.required.includes(id)) tips.delete(id);
  }
  const count = Math.min(limit, RECENT_COMMITS);
  const isHeadAlone = starts.every((tip) => tip === head);
  const listRecent = () => (head ? list("--parents", "--date-order", `--max-count=${count}`, head) : []);
  const recent = isHeadAlone ? rows.slice(0, count) : await listRecent();
  const parentsOf = new Map([...rows.slice(0, depth), ...recent].map(([id = "", ...parents]) => [id, parents]));
  const commits = connect([...tips.values()], parentsOf, source.prefix !== "");
  return { commits, tips } satisfies Selection;
}

/**
 * What the tips lead to, parents first. Git can hide only all the parents of a commit, so a merge that has one here
 * brings the others, each without a history.
 */
function connect(tips: string[], parentsOf: Map<string, string[]>, mayDropParents: boolean): Commit[] {
  const commits = new Map<string, Commit>();
  const waiting = [...tips];
  for (let id = waiting.at(-1); id !== undefined; id = waiting.at(-1)) {
    const all = parentsOf.get(id) ?? [];
    const listed = all.filter((parent) => parentsOf.has(parent));
    const parents = mayDropParents || listed.length === 0 ? listed : all;
    const next = parents.find((parent) => !commits.has(parent));
    if (next) waiting.push(next);
    else commits.set(waiting.pop() ?? id, { id, parents });
  }
  return [...commits.values()];
}
