// A bare `npm test` is quick: sweeps take a sample, commands and most guests share a process, and the slow files are skipped.
// In CI, and whenever a path is named, as in `npm test -- tests`, none of that holds.
import { relative, sep } from "node:path";

const { env, argv } = process;
const namesPath = argv.slice(2).some((word) => /\btests\b/.test(word));
// The workers inherit it.
env.COFFERDAM_TEST_THOROUGH ??= env.CI || env.COFFERDAM_TEST_REQUIRE_BACKENDS || namesPath ? "1" : "0";

export const isThorough = env.COFFERDAM_TEST_THOROUGH === "1";

/** For a process that starts thousands of others. Node forks to do so, and huge pages leave less to copy. */
export const CHEAP_FORKS = { GLIBC_TUNABLES: "glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1" };

/** They run the compiler, kill processes, fill stores or drive a terminal. */
export const SLOW_FILES = `docs/ query/examples query/agent-sdk/types query/agent-sdk/differential workspace/kill
  e2e/interrupted-merge workspace/auto-gc conformance/full-store e2e/chat e2e/terminal`;

/** They do not test a sandbox's boundary, so their guests need no process: see inner-guest.js. */
const INNER_GUEST_FILES = `agent/ audit/ mcp/client permissions/ query/ session/ tools/ workspace/ suite/job
  suite/report suite/scores suite/containment/controls conformance/git conformance/left-out conformance/setup
  e2e/api e2e/branches e2e/changes e2e/checks e2e/init e2e/projects e2e/released e2e/review e2e/run e2e/suite
  e2e/usage e2e/workflows userland/differential userland/git userland/interpreters userland/shell
  suite/cheating conformance/files`;

export const hasInnerGuests = (file) => !isThorough && isListed(INNER_GUEST_FILES, file);

/** Whether a test file is in one of these lists. */
export function isListed(list, file) {
  const path = relative("tests", file).replaceAll(sep, "/");
  return list.split(/\s+/).some((start) => path.startsWith(start));
}
