import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { filesBelow, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

const PASSWORD = { ANNAL_PASSWORD: "made-up for the test" };

async function family() {
  const { server, annal } = await served({}, PASSWORD);
  server.will(call("delegate", { task: "child" }), call("delegate", { task: "grandchild" }), "One.", "Two.", "Three.");
  await annal.ok("run", "-c", "--mode", "auto", "go");
  const sessions: any[] = await annal.json("list");
  const [child, grandchild] = ["child", "grandchild"].map(
    (title) => sessions.find((each) => each.title === title).session,
  );
  return { annal, root: (await annal.json("status")).session, child, grandchild, file: join(annal.cwd, "chat.annal") };
}

const headsIn = async (annal: Annal) =>
  Object.fromEntries((await annal.json("list")).map(({ session, head }: any) => [session, head]));

describe("a session's children", () => {
  it("are in its backup at any depth, go with it when it is deleted, and come back with it", async () => {
    const { annal, root, child, grandchild, file } = await family();
    const heads = await headsIn(annal);
    expect(await annal.ok("backup", file)).to.include("2 child sessions");
    const { session: fork } = await annal.json("fork");
    await annal.pipe("/export\n", "--plain", "--session", child);
    writeFiles(annal.home, { [`run/${root}.senders/a`]: "x", [`aside/${grandchild}.1/a`]: "x" });
    writeFileSync(join(annal.home, "sessions", child, "head.json"), "");

    expect(await annal.ok("delete", root, "--yes")).to.include("2 child sessions");
    const left = filesBelow(annal.home).filter((path) =>
      [root, child, grandchild].some((id) => path.includes(id.slice(0, 8))),
    );
    expect(left).to.eql([]);
    expect(Object.keys(await headsIn(annal))).to.eql([fork]);

    expect((await annal.run("import", file)).stderr).to.include("Restored 2 child sessions");
    expect(await headsIn(annal)).to.include(heads);
    expect(await annal.json("verify", "--session", grandchild)).to.include({ head: heads[grandchild] });
    expect(await annal.json("status")).to.include({ session: root });
  });

  slowIt("are backed up but not deleted while one is open, and are in no share", async () => {
    const { annal, root, grandchild, file } = await family();
    const heads = await headsIn(annal);
    const { output } = annal.start("--plain", "--session", grandchild);
    await until(() => output.stderr.includes("Session"));
    expect((await annal.run("delete", "--yes")).stderr).to.include(`${grandchild.slice(0, 8)} is open`);
    expect(await headsIn(annal)).to.eql(heads);
    await annal.ok("backup", file);
    await annal.ok("share", "shared.annal");

    const other = new Annal({ cut: readFileSync(file).subarray(0, -50) }, PASSWORD);
    expect((await other.run("import", "cut")).status).to.equal(3);
    expect(await headsIn(other)).to.eql({});
    await other.ok("import", join(annal.cwd, "shared.annal"));
    expect(await headsIn(other)).to.eql({ [root]: heads[root] });
    for (let again = 0; again < 2; again++) await other.ok("import", file);
    expect(await headsIn(other)).to.eql(heads);
  });

  slowIt("are named when one is too damaged to back up, and are repaired from a backup", async () => {
    const { annal, child, file } = await family();
    const heads = await headsIn(annal);
    await annal.ok("backup", file);
    for (const lost of [`sessions/${child}/journal`, `mirror/${child}`])
      rmSync(join(annal.home, lost), { recursive: true, force: true });
    const { status, stderr } = await annal.run("backup", "second.annal");
    expect([status, stderr.includes(`Child session ${child.slice(0, 8)} is damaged`)]).to.eql([3, true]);
    await annal.ok("repair", "--session", child, "--from", file);
    expect(await annal.json("verify", "--session", child)).to.include({ head: heads[child] });
  });
});
