// Signed thinking, as Anthropic's page on preserved thinking describes it. A signature names its block's text, all that
// came before the block, and the thinking block before it. It needs no state, so another server can check it.
import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";

const ALWAYS_THINKS = /claude-[a-z]+-[5-9]/;
const BOUND = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

const hashOf = (text) => createHash("sha256").update(text).digest("hex").slice(0, 12);
const asBlocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const isThinking = ({ type }) => type === "thinking";

export const thinks = ({ model, thinking }) => (thinking ? thinking.type !== "disabled" : ALWAYS_THINKS.test(model));

/** The check ignores cache marks, the order of keys, and blank text. */
function canonical(value) {
  return canonicalForms.memo(JSON.stringify(value));
}

/** Each request repeats all the blocks of the last. */
const canonicalForms = new LRUCache({ max: 2000, memoMethod: (json) => sorted(JSON.parse(json)) });

function sorted(value) {
  return JSON.stringify(value, (key, item) => {
    if (key === "cache_control") return undefined;
    const isObject = item && typeof item === "object" && !Array.isArray(item);
    return isObject ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  });
}

/** Yields each thinking block and each call, with the digest of all that precedes it, other thinking aside. */
function* walk({ system, tools = [] }, messages) {
  const prefix = createHash("sha256").update(canonical([asBlocks(system), tools.map(canonical).sort()]));
  for (const [index, { role, content }] of messages.entries()) {
    for (const [at, block] of asBlocks(content).entries()) {
      if (isThinking(block) || block.type === "tool_use") {
        yield { block, index, at, prefix: prefix.copy().digest("hex").slice(0, 12) };
      }
      if (!isThinking(block) && block.text?.trim() !== "") prefix.update(canonical([role, block]));
    }
  }
}

/** A reply's blocks, with signatures on those that think. */
export function signed(blocks, body, { thinkingByCall }) {
  const content = blocks.map((block) => ({ ...block }));
  let previous = "none";
  let latest;
  for (const { block, index, prefix } of walk(body, [...body.messages, { role: "assistant", content }])) {
    const isNew = index === body.messages.length;
    if (isThinking(block)) {
      if (isNew) block.signature = [hashOf(block.thinking), prefix, previous].join(".");
      if (isNew) latest = block.signature;
      previous = hashOf(block.signature);
    } else if (latest) thinkingByCall.set(block.id, { signature: latest, prefix });
  }
  return content;
}

export function* thinkingFaults(body, { thinkingByCall }) {
  let previous;
  for (const { block, index, at, prefix } of walk(body, body.messages)) {
    const place = `messages.${index}.content.${at}`;
    if (isThinking(block)) {
      const [text, boundTo, follows] = String(block.signature).split(".");
      if (text !== hashOf(block.thinking)) yield `${place}: Invalid \`signature\` in \`thinking\` block`;
      // Blocks may be left out at the start and at the end, but not between two others.
      if (boundTo !== prefix || (previous && follows !== hashOf(previous))) yield `${place}: ${BOUND}`;
      previous = block.signature;
      continue;
    }
    // A call that still awaits its reply must keep its thinking, unless that could no longer pass the check.
    const made = index === body.messages.length - 2 && thinkingByCall.get(block.id);
    if (made?.prefix === prefix && made.signature !== previous) yield `${place}: thinking blocks cannot be modified`;
  }
}
