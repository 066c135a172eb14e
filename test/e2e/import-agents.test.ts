import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect } from "chai";
import * as agents from "../plugins/importers/agent-samples.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

const { claude, piFile, rollout } = agents;
const saidIn = async (annal: Annal) => (await annal.exported("jsonl")).map(({ kind, text }) => `${kind}: ${text}`);
const importing = (annal: Annal, ...args: string[]) => annal.run("import", ...args, "--compactor", "extractive");

describe("importing other agents' history, through the built program", () => {
  it("keeps what the user said or decided and each plan, once", async () => {
    const { parent, fork } = agents.codexFamily();
    const annal = new Annal();
    const pi = piFile([agents.PI_SKILL]);
    await importing(annal, scratch({ a: agents.claudeDecisions(), b: pi, parent, fork, ...agents.codexDecisions() }));
    expect(await saidIn(annal)).to.eql([
      ...agents.CLAUDE_DECISIONS,
      "user: /skill:ship release 2.1",
      ...["One.", "Parent.", "Fork."].flatMap((reply) => ["user: go on", `talk: ${reply}`]),
      "user: plan jam",
      "user: Question: Which fruit?\nAnswer: Quince\nripe ones",
      `talk: ${agents.CODEX_PLAN}`,
      "talk: Here it is.",
      "user: Implement the plan.",
      "talk: Boiled.",
      "user: /goal ship jam",
    ]);
  });

  it("adds only what was missing to a chat into which release 0.1.0 imported the same files", async () => {
    const annal = new Annal();
    await annal.ok("import", "--fork", join(ROOT, "test", "plugins", "importers", "imported-by-0.1.0.events"));
    const before = await saidIn(annal);
    expect(before).to.include(`user: ${agents.PI_SKILL}`).and.include("talk: Fork.");
    const folder = scratch({ ...agents.importedBefore(), "codex-parent.jsonl": agents.codexFamily().parent });
    await importing(annal, folder);
    expect((await saidIn(annal)).slice(before.length)).to.eql([
      ...agents.CLAUDE_DECISIONS.filter((said) => !/Looking|Done|prices/.test(said)),
      "user: go on",
      "talk: Parent.",
      "user: Question: Which fruit?\nAnswer: Quince\nripe ones",
      `talk: ${agents.CODEX_PLAN}`,
    ]);
    expect((await importing(annal, folder)).stdout).to.include("Imported 0 messages");
  });

  it("takes only this project's conversations from a folder, and says how to take the rest", async () => {
    const annal = new Annal({ "src/a.txt": "a", "vendor/other/.git/HEAD": "" });
    const { cwd, env } = annal;
    const git = (...args: string[]) =>
      execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], {
        cwd,
        env,
        stdio: "pipe",
      });
    const outside = scratch();
    git("init");
    git("commit", "--allow-empty", "-m", "first");
    for (const name of ["linked", "removed"]) git("worktree", "add", join(outside, name));
    rmSync(join(outside, "removed"), { recursive: true });
    symlinkSync(cwd, join(outside, "link"));
    mkdirSync(join(outside, "other"));

    const ours = [
      cwd,
      join(cwd, "src"),
      join(cwd, "gone/deep"),
      ...["linked", "removed", "link"].map((name) => join(outside, name)),
    ];
    const others = [join(outside, "other"), `${cwd}-two`, join(cwd, "vendor/other"), undefined];
    const formats = [
      (place: string | undefined, at: number) =>
        claude.file([claude.user(`claude in ${place}`)], { session: `s${at}`, cwd: place }),
      (place: string | undefined, at: number) => rollout(at * 10, [[`codex in ${place}`, []]], { cwd: place }).text,
      (place: string | undefined, at: number) => piFile([`pi in ${place}`], { id: `p${at}`, cwd: place }),
    ];
    const files = [...ours, ...others].flatMap((place, at) =>
      formats.map((make, format) => [`${at}/${format}`, make(place, at)]),
    );
    const subagent = claude.file([claude.user("a task", { isSidechain: true })], { cwd: others[0] });
    const folder = scratch({ ...Object.fromEntries(files), subagent });
    const saidAt = (places: unknown[]) =>
      places.flatMap((place) => ["claude", "codex", "pi"].map((tool) => `user: ${tool} in ${String(place)}`));

    expect((await importing(annal, folder)).stderr)
      .to.include("Left out 12 conversations")
      .and.include("--all-projects");
    expect(await saidIn(annal)).to.have.members(saidAt(ours));
    const fromWorktree = await importing(annal, folder, "--cwd", join(outside, "linked"), "--json");
    expect(JSON.parse(fromWorktree.stdout)).to.include({ otherProjects: 12 });

    const refused = await importing(annal, join(folder, "6"));
    expect(refused.status).to.equal(1);
    expect(refused.stderr).to.include("holds no conversation of this project").and.include("--all-projects");
    expect((await importing(annal, join(folder, "6", "0"))).stdout).to.include("Imported 1 message");
    await importing(annal, folder, "--all-projects");
    expect(await saidIn(annal)).to.have.members(saidAt([...ours, ...others]));
  });

  it("opens .gz and .zst files, and refuses one that is cut or a bomb", async () => {
    // `zstd -19` made it of a pi session whose one message is "jam " 40 times.
    const zst = Buffer.from(
      "KLUv/WREAFUDANIGFhhwbw6QoJs+LToNRfD9/9aZj0OXD4EKUATAdTl47bF6wp0wMmaWVk5WLxQlW8q8TnsHcLmyunFmhtFJudLqjahp5uX/8OuvyRXignEBKV5YHb025T43bQUFAGd21LUUCgAGnQwGHswBQ0gZ",
      "base64",
    );
    const gz = gzipSync(piFile(["from gzip"]));
    // A frame's header, and 1,000 blocks that each repeat one byte 131,072 times.
    const bomb = Buffer.from(`28b52ffd0038${"0200107b".repeat(1000)}010000`, "hex");
    const annal = new Annal({
      "all/a.jsonl.gz": gz,
      "all/b.jsonl.zst": zst,
      "cut.jsonl.gz": gz.subarray(0, -6),
      "cut.jsonl.zst": zst.subarray(0, -12),
      "bomb.txt.zst": bomb,
    });
    for (const name of ["cut.jsonl.gz", "cut.jsonl.zst"]) {
      expect((await importing(annal, name)).stderr).to.include(`${name} cannot be unpacked`);
    }
    expect((await importing(annal, "bomb.txt.zst")).stderr).to.include("unpacks to over 100,000,000 bytes");
    await importing(annal, "all");
    expect(await saidIn(annal)).to.eql(["user: from gzip", `user: ${"jam ".repeat(40)}`]);
    expect((await importing(annal, "all/b.jsonl.zst")).stdout).to.include("Imported 0 messages");
  });
});
