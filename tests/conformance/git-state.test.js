// Git inside is the user's git, so an undo does no damage that it would not do on the host.
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openChange } from "../../src/workspace/changes.js";
import { collectGarbage } from "../../src/workspace/gc.js";
import { Store } from "../../src/workspace/store/store.js";
import { describeEachBackend, openSandbox } from "../support/backends.js";
import { addEmptyCommits, makeFolder } from "../support/folders.js";
import { LFS, onHost, scriptedRepository } from "../support/repositories.js";

const UNDO = "git checkout -- . && git reset -q --hard && git clean -fdq";
const START = "seq 3 > a.txt; seq 3 > b.txt; save Start";
const CONFLICT = `${START}; git checkout -qb side; echo theirs > a.txt; save Side; git checkout -q main
  echo ours > a.txt; save Main`;

describeEachBackend("the repository", (sandbox, { bareImage } = {}) => {
  const open = (cwd, options) => openSandbox({ ...sandbox, cwd, onNotice() {}, ...options });
  async function output(box, command) {
    const { stdout, stderr, exitCode } = await box.exec(command);
    expect(exitCode, `${command}\n${stderr}`).toBe(0);
    return stdout;
  }
  const changed = async (box) => (await box.propose())?.files.map(({ path }) => path) ?? [];
  const agrees = async (box, cwd, command) => expect(await output(box, command)).toBe(onHost(cwd, command));

  describe.skipIf(bareImage)("is the user's", () => {
    test("an undo spares a worktree, a repository and a submodule within it", async () => {
      const cwd = scriptedRepository(`git init -q sub; (cd sub; ${START}); mkdir absent; ${START}
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),absent; git commit -qm Absent
        git worktree add -q linked; git init -q inner; (cd inner; ${START})
        for each in sub linked inner; do echo mine > $each/new.txt; echo mine > $each/a.txt; done; echo > loose.txt`);
      const box = await open(cwd);
      for (const each of [".", "sub", "inner"]) await agrees(box, cwd, `git -C ${each} status --short`);
      await agrees(box, cwd, "git -C linked diff");
      for (const form of ["", "HEAD", "--name-only", "--stat"]) await agrees(box, cwd, `git diff ${form}`);
      await output(box, UNDO);
      expect(await changed(box)).toEqual(["loose.txt"]);
      expect((await box.propose()).leftOut).toEqual([]);
    });

    test("a .git file within the folder brings in no other repository of the host's", async () => {
      const other = scriptedRepository("echo MARKER > private.txt; save MARKER");
      const cwd = scriptedRepository(
        `${START}; mkdir odd; echo mine > odd/a.txt; echo "gitdir: ${other}/.git" > odd/.git`,
      );
      const notices = [];
      const box = await open(cwd, { onNotice: (line) => notices.push(line) });
      expect(await box.exec("git -C odd log -p")).toMatchObject({ stdout: "", exitCode: expect.toSatisfy(Boolean) });
      expect(await output(box, `${UNDO}; git log --format=%s; cat odd/a.txt`)).toBe("Start\nmine\n");
      expect(notices.join()).toContain("no git repository in odd/");
    });

    test("staged edits, a staged new file and each entry's bits are there, and an undo keeps them", async () => {
      const cwd = scriptedRepository(`seq 3 > c.txt; ${START}; echo staged >> a.txt; echo new > new.txt; git add .
        git update-index --skip-worktree b.txt; git update-index --assume-unchanged c.txt; echo mine > b.txt`);
      const box = await open(cwd);
      await agrees(box, cwd, "git diff --cached; git status --short; git ls-files -v");
      await output(box, "echo agent >> a.txt; git checkout -- .; git clean -fd");
      expect(await changed(box)).toEqual([]);
    });

    test("what is staged in a hidden file or among a secret's values is in no object", async () => {
      const cwd = scriptedRepository(`echo KEY= > .env; ${START}; echo KEY=MARKER > .env; echo MARKER > plan.md
        echo PUBLIC > a.txt; git add .`);
      const box = await open(cwd, { hide: ["plan.md"] });
      expect(await output(box, "git status --short; git show :.env :a.txt")).toBe("M  a.txt\nKEY=\nPUBLIC\n");
      for (const path of [".env", "plan.md"]) {
        const { stdout, exitCode } = await box.exec(`git cat-file -p ${onHost(cwd, `git rev-parse :${path}`)}`);
        expect([stdout, exitCode]).toEqual(["", 128]);
      }
    });

    test.for([[[]], [["b.txt"]]])(
      "a merge that has stopped can be finished or given up (hidden: %j)",
      async ([hide]) => {
        const cwd = scriptedRepository(`${CONFLICT}; git merge -q side || true`);
        const [box, other] = [await open(cwd, { hide }), await open(cwd, { hide })];
        expect(await output(box, "git status --short; git checkout -q --theirs a.txt; cat a.txt")).toBe(
          "UU a.txt\ntheirs\n",
        );
        const parents = "git commit -qam Merged; git log -1 --format=%s HEAD^2";
        expect(await output(box, parents)).toBe("Side\n");
        expect(await output(other, "git merge --abort && cat a.txt")).toBe("ours\n");
      },
    );

    test("so can a rebase", async () => {
      const box = await open(scriptedRepository(`${CONFLICT}; git checkout -q side; git rebase -q main || true`));
      expect(await output(box, "git rebase --abort && git branch --show-current && cat a.txt")).toBe("side\ntheirs\n");
    });

    test("an LFS file is unmodified, an undo gives its content, and its filter never runs on the host", async () => {
      const cwd = scriptedRepository(`${LFS}; echo one > big.bin; save One; echo two > big.bin; save Two
        echo three > big.bin; save Three; rm .git/filter-ran $(grep -rlx one .git/lfs); touch big.bin`);
      const box = await open(cwd);
      const script = `git status --short; echo agent > big.bin; ${UNDO}; cat big.bin; git checkout -q HEAD~1; cat big.bin`;
      expect(await output(box, `${script}; git checkout -q main`)).toBe("three\ntwo\n");
      const { exitCode, stderr } = await box.exec("git checkout HEAD~2 -- big.bin");
      expect([exitCode > 0, stderr]).toEqual([true, expect.stringContaining("needs a git filter of the host's")]);
      expect(await changed(box)).toEqual([]);
      expect(fs.existsSync(join(cwd, ".git/filter-ran"))).toBe(false);
    });

    test.for(["", "--filter=blob:none"])("what a sparse checkout leaves out stays out %s", async (filter) => {
      const origin =
        scriptedRepository(`mkdir -p app/in app/out far; for each in app/in app/out far; do echo $each > $each/a.txt; done
        save Start; git config uploadpack.allowFilter true; echo more >> far/a.txt; echo more >> app/out/a.txt; save More`);
      const cwd = makeFolder();
      onHost(cwd, `git clone -q --sparse ${filter} file://${origin} .; git sparse-checkout set app/in`);
      for (const folder of [cwd, join(cwd, "app")]) {
        const box = await open(folder);
        const script = `git status --short; ${UNDO}; echo > new.txt; git add -A; git commit -qm New; git log --format=%s`;
        expect(await output(box, script)).toBe("New\nMore\nStart\n");
        await output(box, "git reset -q --hard HEAD~2");
        expect(await changed(box)).toEqual([]);
      }
    });

    test.for([
      ["core.autocrlf", `${START}; git config core.autocrlf true`],
      ["an eol attribute", `echo '*.txt eol=crlf' > .gitattributes; ${START}`],
      ["text=auto", `echo '* text=auto' > .gitattributes; printf 'a\\r\\n' > dos.txt; ${START}`],
      ["core.fileMode", `${START}; git config core.fileMode false; chmod 777 *.txt`],
    ])("an undo as the first command rewrites no unmodified file under %s", async ([, script]) => {
      const box = await open(scriptedRepository(script));
      await output(box, "git reset --hard");
      expect(await changed(box)).toEqual([]);
    });

    test("with core.fileMode off nothing is modified, and a change merges", async () => {
      const cwd = scriptedRepository(`${START}; git config core.fileMode false; chmod 777 *.txt`);
      const box = await open(cwd);
      expect(await output(box, `git status --short; ${UNDO}; echo agent >> a.txt`)).toBe("");
      expect(await changed(box)).toEqual(["a.txt"]);
      await box.close();
      expect(await (await box.propose()).merge()).toMatchObject({ status: "merged" });
      expect(fs.statSync(join(cwd, "a.txt")).mode & 0o777).toBe(0o777);
    });

    test("the default branch and a far tag are there", async () => {
      const origin = scriptedRepository(`${START}; git tag -a v1.0 -m Release`);
      addEmptyCommits(origin, 300);
      const cwd = makeFolder();
      onHost(
        cwd,
        `git clone -q ${origin} .; git checkout -qb feature HEAD~5; echo mine >> a.txt; git commit -qam Mine`,
      );
      const box = await open(cwd);
      await agrees(box, cwd, "git diff main...HEAD; git diff origin/main; git describe; git rev-parse origin/HEAD");
      expect(await output(box, "cat .git/config")).not.toContain(origin);
    });

    test.skipIf(process.getuid?.() !== 0)("a repository of another owner is there", async () => {
      const cwd = scriptedRepository(`${START}; chown -R 12345 .`);
      expect(await output(await open(cwd), "git log --format=%s; git status --short")).toBe("Start\n");
    });
  });

  describe.skipIf(bareImage)("keeps the agent's work", () => {
    const WORK = `git checkout -qb work; echo one >> a.txt; git commit -qam One; echo two >> a.txt; git commit -qam Two
      echo put aside > b.txt; git stash -q; echo staged > c.txt; git add c.txt`;
    const LOOK = "git branch --show-current; git log --format=%s; git status --short; git show stash:b.txt";
    const SEEN = "work\nTwo\nOne\nStart\nA  c.txt\nput aside\n";
    async function worked(cwd, script = WORK, options = {}) {
      const box = await open(cwd, { sessionId: "session", ...options });
      await output(box, script);
      await box.close();
      return { resume: { changeId: box.id }, sessionId: "session" };
    }

    test("through a restart and in a fork", async () => {
      const box = await open(scriptedRepository(START), { limits: { memoryMb: 256 } });
      await output(box, WORK);
      const fork = await box.fork();
      expect(await output(fork, LOOK)).toBe(SEEN);
      await fork.close();
      await box.exec(sandbox.backend === "wasm" ? "s=x; while :; do s=$s$s; done" : "kill -9 -1; sleep 5");
      expect(box.takeNotices().join()).toContain("restarted");
      expect(await output(box, LOOK)).toBe(SEEN);
    });

    test("through resumes and gc, with what the user has staged meanwhile", async () => {
      const cwd = scriptedRepository(START);
      const again = await worked(cwd, "true", await worked(cwd));
      await collectGarbage();
      onHost(cwd, "echo users > d.txt; git add d.txt");
      expect(await output(await open(cwd, again), LOOK)).toBe(SEEN.replace("c.txt\n", "c.txt\nA  d.txt\n"));
    });

    test("even where no file has changed", async () => {
      const cwd = scriptedRepository(START);
      const again = await worked(cwd, "echo put aside > b.txt; git stash -q");
      await collectGarbage();
      expect(await output(await open(cwd, again), "git stash pop -q; cat b.txt")).toBe("put aside\n");
    });

    test("on a branch of its own once the user has committed, so that no undo reverts that commit", async () => {
      const cwd = scriptedRepository(START);
      const again = await worked(cwd, "echo one >> a.txt; git commit -qam One");
      onHost(
        cwd,
        "echo users > b.txt; git commit -qam Users --amend; git reflog expire --expire=now --all; git gc -q --prune=now",
      );
      const box = await open(cwd, again);
      expect(await output(box, "git log --format=%s; git status --short")).toBe("Users\n M a.txt\n");
      const [branch] = /earlier-\w+/.exec(box.takeNotices().join());
      expect(await output(box, `git log --format=%s ${branch}; git show ${branch}:b.txt`)).toBe(
        "One\nStart\n1\n2\n3\n",
      );
      await output(box, UNDO);
      expect(await changed(box)).toEqual([]);
    });

    test.for([
      ["now hidden", () => ({ hide: ["b.txt"] })],
      ["damaged", (cwd, id) => fs.truncateSync(Store.of(cwd).path("git-state", id, "manifest.json"))],
    ])("but says so where it is %s, and keeps the edits", async ([told, happen]) => {
      const cwd = scriptedRepository(START);
      const again = await worked(cwd);
      const box = await open(cwd, { ...again, ...happen(cwd, again.resume.changeId) });
      expect(await output(box, "git log --all --format=%s")).toBe("Start\n");
      expect(box.takeNotices().join()).toContain(told);
      expect(await changed(box)).toEqual(["a.txt", "c.txt"]);
    });

    test("but not once its change is discarded", async () => {
      const cwd = scriptedRepository(START);
      const again = await worked(cwd);
      await (await openChange(again.resume.changeId)).discard();
      await collectGarbage();
      expect(await output(await open(cwd, again), "git log --all --format=%s; git status --short")).toBe("Start\n");
    });
  });
});
