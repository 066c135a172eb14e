import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { randomUUID } from "node:crypto";
import { expect } from "chai";
import { Home } from "../../core/index.ts";
import { installationSecret } from "../../bin/services/sync/secrets.ts";
import { call } from "../support/anthropic-server.ts";
import { Team } from "../support/buzz.ts";
import { Annal } from "../support/cli.ts";
import { filesBelow, scratch, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { serve } from "../support/socket.ts";

const configure = (annal: Annal, buzz: object, more = {}) =>
  writeFiles(annal.home, { "config.json": JSON.stringify({ pluginOptions: { buzz }, ...more }) });

async function listening(annal: Annal, ...flags: string[]) {
  const running = annal.start("buzz", ...flags);
  await until(
    () => running.output.stderr.includes("listening"),
    () => `annal buzz: ${running.output.stderr}`,
  );
  return running;
}

async function setUp(files = {}) {
  const { server, annal } = await served(files, { ANNAL_PASSWORD: "a made-up password" });
  const team = await Team.around((await annal.ok("buzz", "--key")).trim());
  configure(annal, team.options());
  return { server, annal, team };
}

describe("annal buzz", () => {
  it("is off until it is configured", async () => {
    const annal = new Annal();
    const { status, stderr } = await annal.run("buzz");
    expect([status, stderr.includes("The Buzz bridge is off")]).to.deep.equal([1, true]);
  });

  slowIt("sends a reply once after a kill between journaling and publishing, and no copy sends it", async () => {
    const { server, annal, team } = await setUp();
    const first = await listening(annal);
    team.relay.faults.silent = (message) => team.isReply(message) && first.child.kill("SIGKILL");
    server.will("The answer.");
    await team.post(team.mention("from an unlisted author", { by: team.stranger }));
    await team.post(team.mention("the question"));
    await first.finished;
    team.relay.faults.silent = undefined;
    const own = (await annal.exported("events", "--session", "#general")).filter(({ type }) =>
      type.startsWith("plugin:buzz"),
    );
    expect(own.map(({ type }) => type)).to.deep.equal(["plugin:buzz:mention", "plugin:buzz:reply"]);
    expect(team.replies).to.deep.equal([]);

    // A copy with the same key and settings, which is even made the channel's session there.
    const bundle = join(scratch(), "backup");
    await annal.ok("backup", bundle, "--session", "#general");
    const other = new Annal({}, { ...server.env, ANNAL_PASSWORD: annal.env.ANNAL_PASSWORD! });
    await other.ok("import", bundle);
    for (const name of ["config.json", "projects", "keys/installation.json"])
      cpSync(join(annal.home, name), join(other.home, name), { recursive: true });
    const fork = (await annal.ok("fork", "--session", "#general")).trim();
    await annal.ok("run", "--session", fork, "in the fork");
    const copy = await listening(other);
    expect(copy.output.stderr).to.include(own[0].session.slice(0, 8));
    server.will("From the copy.");
    const probe = await team.ask("to the copy");
    copy.child.kill("SIGTERM");
    await copy.finished;
    expect(team.replies).to.deep.equal([probe]);
    team.relay.faults.withhold = ({ content }) => content === "to the copy";

    await listening(annal);
    await team.ask("afterwards");
    expect(team.replies.map(({ content }) => content)).to.deep.equal(["From the copy.", "The answer.", "ok"]);
    expect(team.replies[1]!.id).to.equal(own[1].body.drafts[0].id);
    expect(server.agentRequests).to.have.length(4);
    expect(server.requests.map(({ text }) => text).join()).not.to.include("unlisted author");
    await annal.ok("verify", "--session", "#general");
  });

  slowIt("keeps its mode under the owner's host, and finishes the reply when that host is killed", async () => {
    const { server, annal, team } = await setUp();
    const first = await listening(annal);
    first.child.kill("SIGTERM");
    await first.finished;
    const host = await serve(annal, "--session", "#general", "--mode", "auto");
    await listening(annal);
    server.will(call("shell", { command: `touch ${annal.cwd}/ran` }), { text: "Half", breaks: "stall" }, "Whole.");
    const asked = team.ask("run it");
    await until(() => server.agentRequests.length === 2);
    host.child.kill("SIGKILL");
    await asked;
    await team.ask("afterwards");
    expect(team.replies.map(({ content }) => content)).to.deep.equal(["Whole.", "ok"]);
    expect(existsSync(join(annal.cwd, "ran"))).to.equal(false);
  });

  slowIt("keeps each channel apart from the others and from the owner's chat, mode and project", async () => {
    const { server, annal, team } = await setUp({ "AGENTS.md": "The project's private rules." });
    const [second, cwd] = [randomUUID(), scratch()];
    const options = team.options();
    configure(
      annal,
      { ...options, channels: { ...options.channels, [second]: { mode: "auto", cwd } } },
      { mode: "auto" },
    );
    await annal.ok("run", "--continue", "the owner's private words");
    const { session, messages } = await annal.json("status");
    const running = await listening(annal, "--mode", "auto", "--session", session);
    await until(() => running.output.stderr.includes("auto mode"));

    server.will(
      call("shell", { command: `touch ${cwd}/general` }),
      "No.",
      call("shell", { command: "touch second" }),
      "Yes.",
    );
    await team.ask("words in general");
    expect(JSON.stringify(server.last.body)).to.include("Mode: chat").and.not.include("private");
    await team.ask("in the second", { channel: second });
    expect(server.last.text).not.to.include("words in general");
    expect(["general", "second"].map((name) => existsSync(join(cwd, name)))).to.deep.equal([false, true]);
    expect(await annal.json("status")).to.include({ session, messages });

    const events = await annal.ok("export", "--format", "events", "--session", "#general");
    running.child.kill("SIGINT");
    expect((await running.finished).status).to.equal(130);
    const secret = Buffer.from(await installationSecret(new Home(annal.home), "buzz")).toString("hex");
    expect(
      events +
        filesBelow(annal.home)
          .map((path) => readFileSync(path, "latin1"))
          .join(),
    ).not.to.include(secret);
    expect(events).not.to.include(new URL(team.relay.url).host);
  });
});
