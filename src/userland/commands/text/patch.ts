import { posix } from "node:path";
import { parsePatch, reversePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import { toLines } from "../../../common/diff.js";
import { messageOf } from "../../../common/errors.js";
import { openOrFail, readText } from "../../process/files.js";
import { type Options, parseOptions } from "../../process/options.js";
import { type Command, Failure, type Process, Unsupported } from "../../process/process.js";
import { decode, encode } from "../../process/text.js";
import { nearestFit, PatchHunk } from "./hunk.js";

const SPEC =
  "p|strip= i|input= R|reverse d|directory= o|output= b|backup s|silent|quiet dry-run u|unified N|forward no-backup-if-mismatch";
const NO_FILE = "/dev/null";
const MAX_FUZZ = 2;

/** Applies unified patches. Where GNU's would leave rejects, it changes nothing in that file and says so. */
export const patch: Command = async (given) => {
  const options = parseOptions(given.args, SPEC);
  const text = await readText(openOrFail(given, options.get("i") ?? options.operands[1] ?? "-", 2));
  const folder = given.resolve(options.get("d") ?? ".");
  const process = { ...given, resolve: (path: string) => posix.resolve(folder, path) };
  if (
    /^((rename|copy) from |old mode |new file mode (?!100644)|GIT binary patch|index (0+\.\.e69de29|e69de29\w*\.\.0+$))/m.test(
      text,
    )
  )
    throw new Unsupported("a patch that moves a file, sets a mode or has no lines (`git apply` takes those)");
  let patches: StructuredPatch[];
  try {
    patches = parsePatch(text).filter(({ hunks }) => hunks.length > 0);
  } catch (error) {
    throw new Unsupported(`a malformed patch (${messageOf(error)})`);
  }
  if (patches.length === 0 && text) throw new Unsupported("a patch that is not in unified form");
  for (const one of patches) await applyOne(process, options.has("R") ? reversePatch(one) : one, options);
  return 0;
};

async function applyOne(process: Process, patch: StructuredPatch, options: Options): Promise<void> {
  const { fs, machine, resolve } = process;
  const strip = options.number("p");
  const names = [patch.oldFileName, patch.newFileName]
    .filter((name): name is string => name !== undefined && name !== NO_FILE)
    .map((name) => (strip === undefined ? posix.basename(name) : name.split(/\/+/).slice(strip).join("/")));
  const exists = (name: string) => machine.disk.find(resolve(name)) !== undefined;
  const isNew = patch.hunks.every(({ oldLines }) => oldLines === 0);
  const name = options.operands[0] ?? names.find(exists) ?? (isNew ? names.at(-1) : undefined);
  if (name === undefined)
    throw new Failure(`can't find file to patch: ${names.join(" or ")}. Perhaps you used the wrong -p option?`);

  const before = exists(name) ? decode(machine.disk.view(resolve(name))) : "";
  if (patch.oldFileName === NO_FILE && before)
    throw new Failure(`The patch would create ${name}, which already exists!`);
  const { text, remarks } = applyHunks(before, patch.hunks, name);
  if (patch.newFileName === NO_FILE && text)
    throw new Unsupported(`${name} holds more than the patch deletes, and is unchanged; deleting a part of it`);
  const output = options.get("o");
  const title = `${options.has("dry-run") ? "checking" : "patching"} file ${output ? `${output} (read from ${name})` : name}\n`;
  if (!options.has("s")) await process.stdout.write(title + remarks);
  if (options.has("dry-run")) return;
  const path = resolve(output ?? name);
  if (options.has("b") || (remarks && !output && !options.has("no-backup-if-mismatch")))
    fs.writeFileSync(`${path}.orig`, encode(before));
  fs.mkdirSync(posix.dirname(path), { recursive: true });
  if (patch.newFileName !== NO_FILE) return fs.writeFileSync(path, encode(text));
  fs.rmSync(path);
  for (
    let folder = posix.dirname(name);
    folder.length > 1 && fs.readdirSync(resolve(folder)).length === 0;
    folder = posix.dirname(folder)
  )
    fs.rmdirSync(resolve(folder));
}

function applyHunks(before: string, hunks: StructuredPatchHunk[], name: string) {
  const lines = toLines(before);
  let [text, remarks, copied, offset] = ["", "", 0, 0];
  for (const [index, hunk] of hunks.entries()) {
    const parsed = new PatchHunk(hunk);
    const place = locate(lines, parsed, hunk.oldStart - 1 + offset, copied);
    if (!place)
      throw new Unsupported(`hunk #${index + 1} does not match ${name}, which is unchanged; going on with rejects`);
    const undone = index === 0 && place.fuzz > 0 && reversePatch({ hunks: [hunk] } as StructuredPatch).hunks[0];
    if (undone && (locate(lines, new PatchHunk(undone), undone.oldStart - 1, 0)?.fuzz ?? MAX_FUZZ) < place.fuzz)
      throw new Unsupported(
        `the patch seems to have been applied to ${name}, which is unchanged; going on with rejects`,
      );
    offset = place.start - (hunk.oldStart - 1);
    text += lines.slice(copied, place.start).join("") + parsed.replacement(lines, place.start).join("");
    copied = place.start + parsed.old.length;
    const moved = offset ? ` (offset ${offset} line${offset === 1 ? "" : "s"})` : "";
    if (offset || place.fuzz)
      remarks += `Hunk #${index + 1} succeeded at ${hunk.newStart + offset}${place.fuzz ? ` with fuzz ${place.fuzz}` : ""}${moved}.\n`;
  }
  return { text: text + lines.slice(copied).join(""), remarks };
}

/**
 * By the rules in patch(1): each degree of fuzz gives up the outermost line of context, and a hunk that is then left
 * with less context on one side than on the other must lie at that end of the file.
 */
function locate(lines: string[], { old, leading, trailing }: PatchHunk, expected: number, earliest: number) {
  const context = Math.max(leading, trailing);
  for (let fuzz = 0; fuzz <= Math.min(MAX_FUZZ, context); fuzz++) {
    const [above, below] = [Math.min(leading, context - fuzz), Math.min(trailing, context - fuzz)];
    const [skipped, end] = [leading - above, old.length - trailing + below];
    const required = old.slice(skipped, end);
    const start = nearestFit(
      expected,
      lines.length,
      (at) =>
        at >= earliest &&
        (above >= below || expected > 0 || at === 0) &&
        (below >= above || at + old.length === lines.length) &&
        required.every((line, index) => lines[at + skipped + index] === line),
    );
    if (start !== undefined) return { start, fuzz };
  }
  return undefined;
}
