import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, type Received } from "../support/anthropic-server.ts";
import { Annal, ROOT } from "../support/cli.ts";
import { isRunning, testServer } from "../support/mcp.ts";
import { filesIn, pdf, png } from "../support/media.ts";
import { filesBelow, scratch, until, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";
import { TestTerminal } from "../support/terminal.ts";

const real = (name: string) => join(ROOT, "node_modules", "@modelcontextprotocol", name, "dist", "index.js");
const toolsOf = ({ body }: Received): string[] => body.tools.map(({ name }: any) => name);
const naming = (servers: object) => ({ ANNAL_MCP: JSON.stringify(servers) });
/** So that a busy machine's slow start is still waited for. */
const patient = (annal: Annal) =>
  writeFiles(annal.home, { "config.json": '{"pluginOptions": {"mcp": {"waitSeconds": 50}}}' });

describe("MCP through the built program", () => {
  slowIt(
    "uses the real filesystem and everything servers in one turn, and keeps their secrets and commands to itself",
    async () => {
      const { server, annal } = await served({ "in.txt": "café\n" });
      patient(annal);
      const [secret, token] = ['made-up "secret" 12345', "made-up-token-67890"];
      await annal.ok("mcp", "add", "files", "--", process.execPath, real("server-filesystem"), "{cwd}");
      const flags = ["--secret", "PHRASE", "--env", `MY_TOKEN=${token}`, "--env", "PLAIN=visible-value"];
      await annal.pipe(
        `\ufeff${secret}\r\n`,
        "mcp",
        "add",
        "all",
        ...flags,
        "--",
        process.execPath,
        real("server-everything"),
        "stdio",
      );
      server.will(
        call("mcp__files__read_text_file", { path: join(annal.cwd, "in.txt") }),
        call("mcp__files__write_file", { path: join(annal.cwd, "out.txt"), content: "written" }),
        call("mcp__all__get-sum", { a: 2, b: 40 }),
        call("mcp__all__get-tiny-image"),
        call("mcp__all__get-env"),
        "Done.",
      );
      const { stdout, stderr } = await annal.run("run", "--mode", "auto", "--visibility", "public", "go");
      expect(stdout).to.equal("Done.\n");
      expect(stderr).to.include("Waiting for MCP servers").and.not.include("running on stdio");
      const [read, , sum, image, env] = server.agentRequests.slice(1).map(({ results }) => results[0]!);
      expect(read).to.equal("café\n");
      expect(readFileSync(join(annal.cwd, "out.txt"), "utf8")).to.equal("written");
      expect(sum).to.include("42");
      expect(image).to.include("[Picture: get-tiny-image-1");
      expect(JSON.stringify(server.last.body)).to.include('"media_type":"image/png"');
      expect(JSON.parse(env!)).to.include({
        PHRASE: "[masked credential]",
        MY_TOKEN: "[masked credential]",
        PLAIN: "visible-value",
      });
      expect(env).not.to.include("ANTHROPIC");

      const events = await annal.exported("events");
      expect(events.filter(({ type }) => type === "plugin:mcp:servers").map(({ body }) => body)).to.eql([
        { names: ["all", "files"] },
      ]);
      expect(JSON.stringify(events)).not.to.include("server-filesystem");
      const shown = [
        await annal.ok("mcp", "list"),
        await annal.ok("mcp", "list", "--json"),
        await annal.ok("config"),
        stderr,
      ];
      expect(JSON.stringify([shown, events, server.requests])).not.to.match(/ 12345|made-up-token/);
      const holders = filesBelow(annal.home).filter((path) => readFileSync(path, "latin1").includes("made-up-token"));
      expect(holders).to.eql([join(annal.home, "credentials.json")]);
    },
  );

  slowIt("gives the model the pictures and PDFs of a resource, a mention and a prompt", async () => {
    const files = { "a.png": png(30, 20), "b.png": png(50, 20), "c.pdf": pdf([["The total is 42."]]) };
    const { server, annal } = await served(files, naming({ s: testServer("files").launcher }));
    patient(annal);
    const sent = () => filesIn(server.agentRequests.at(-1)!.body).map(({ type }) => type);
    server.will(call("mcp__s__read_resource", { uri: "file:c.pdf" }));
    await annal.ok("run", "--mode", "auto", "read it");
    expect(sent()).to.eql(["application/pdf"]);
    await annal.ok("run", "--mode", "plan", "What is in @s:file:a.png?");
    expect(sent()).to.eql(["image/png"]);
    expect(await annal.pipe("/mcp__s__look b.png\n")).to.include({ status: 0 });
    expect(sent()).to.eql(["image/png"]);
    expect(JSON.stringify(server.agentRequests.at(-1)!.body)).to.include("look-1");
    await annal.ok("run", "/mcp__s__look c.pdf");
    expect(sent()).to.eql(["application/pdf"]);
  });

  it("offers an ordinary tool beside odd schemas, which work or are named", async () => {
    const { server, annal } = await served({}, naming({ mcpServers: { odd: testServer("odd").launcher } }));
    patient(annal);
    server.will(
      call("mcp__odd__echo", { x: 1 }),
      call("mcp__odd__either", { b: 1 }),
      call("mcp__odd__sloppy", { a: 1 }),
    );
    const { status, stderr } = await annal.run("run", "--mode", "auto", "go");
    expect([status, server.refused]).to.eql([0, []]);
    expect(server.agentRequests.flatMap(({ results }) => results)).to.eql(['{"x":1}', "ran either", "ran sloppy"]);
    expect(stderr).to.include(
      'brackets (providers refuse a parameter named "filter[x]"), scalar (its input is not an object)',
    );
  });

  slowIt("adds, lists, switches and removes servers, and passes on what follows -- as it was typed", async () => {
    const annal = new Annal();
    expect(await annal.ok("--help")).to.include("annal mcp");
    expect(await annal.ok("mcp", "add", "--help"))
      .to.include("annal mcp add NAME -- COMMAND")
      .and.include("--secret");
    const args = ["--model", "007", "--help", "--json", "--", "a b"];
    await annal.ok("mcp", "add", "s", "--", "tool", ...args, "--api-key", "hunter2", "db://me:sesame@host/db");
    await annal.ok("mcp", "disable", "s");
    const hidden = ["--api-key", "[masked credential]", "db://me:[masked credential]@host/db"];
    expect(await annal.json("mcp", "list")).to.eql([
      {
        name: "s",
        source: "added",
        enabled: false,
        command: "tool",
        args: [...args, ...hidden],
        cwd: annal.cwd,
        variables: [],
      },
    ]);
    expect(await annal.json("mcp", "enable", "s")).to.include({ enabled: true });
    const refusals: [string[], number, string][] = [
      [["add", "s", "--", "x"], 1, "already"],
      [["add", "t", "npx", "-y", "x"], 2, "with -- before"],
      [["add", "t", "--secret", "K=sesame", "--", "x"], 2, "a name alone"],
      [["add", "t", "--secret", "K", "--", "x"], 1, "nothing is added"],
      [["remove", "t"], 1, 'no MCP server "t"'],
    ];
    for (const [words, status, cause] of refusals) {
      const result = await annal.run("mcp", ...words);
      expect(result.status).to.equal(status);
      expect(result.stderr).to.include(cause).and.not.include("sesame");
    }
    await annal.ok("mcp", "remove", "s");
    expect(readFileSync(join(annal.home, "credentials.json"), "utf8")).not.to.include("hunter2");
  });

  it("asks for a secret without an echo, and the screen asks before a call", async () => {
    const { server, annal } = await served();
    patient(annal);
    const adding = new TestTerminal(annal, {
      args: ["mcp", "add", "s", "--secret", "CHEESE", "--", ...testServer("noisy").words],
    });
    await adding.shows("CHEESE for s (not shown):");
    adding.send("wensleydale");
    expect((await adding.exited()).exitCode).to.equal(0);
    expect(adding.raw).not.to.include("wensleydale");

    server.will(call("mcp__s__env"), ({ results }) => `It has ${JSON.parse(results[0]!).CHEESE}.`);
    const chat = await TestTerminal.open(annal);
    chat.send("go");
    await chat.shows("Allow mcp__s__env?", "[1] yes");
    await chat.choose("yes");
    await chat.shows("It has [masked credential].");
    expect(chat.raw).not.to.include("noise");
  });

  slowIt("starts nothing that a journal or an untrusted project names", async () => {
    const [named, projects] = [testServer(), testServer()];
    const first = Annal.withDemo({}, naming({ s: named.launcher }));
    patient(first);
    expect(await first.ok("run", "--mode", "auto", "call mcp__s__echo {}")).to.include("The result");
    const file = join(scratch(), "events.jsonl");
    await first.ok("export", "--format", "events", "--output", file);

    const { server, annal } = await served({
      ".annalrc.json": JSON.stringify({
        pluginOptions: { mcp: { waitSeconds: 50, servers: { s: projects.launcher } } },
      }),
    });
    await annal.ok("import", file);
    const [{ session }] = await annal.json("list");
    await annal.ok("fork", "--session", session);
    await annal.ok("run", "-c", "--mode", "auto", "hi");
    expect(toolsOf(server.last).join()).not.to.include("mcp");
    expect([named.pids().length, projects.pids().length]).to.eql([1, 0]);
    await annal.ok("trust");
    await annal.ok("run", "-c", "hi");
    expect(toolsOf(server.last)).to.include("mcp__s__echo");
    expect([named.pids().length, projects.pids().length]).to.eql([1, 1]);
  });

  slowIt(
    "ends a stubborn server and its descendants with Annal, even a killed one, whose call can be retried",
    async () => {
      const stubborn = testServer("stubborn");
      const { server, annal } = await served({}, naming({ s: stubborn.launcher }));
      patient(annal);
      await annal.ok("run", "hi");
      expect(stubborn.pids().map(isRunning)).to.eql([false, false, false]);

      server.will(call("mcp__s__never"));
      const { child, finished } = annal.start("run", "-c", "--mode", "auto", "go");
      await until(() => stubborn.calls().length === 1);
      expect(stubborn.pids().slice(3).map(isRunning)).to.eql([true, true, true]);
      child.kill("SIGKILL");
      await finished;
      await until(() => !stubborn.pids().some(isRunning));

      writeFiles(annal.home, { "config.json": '{"pluginOptions": {"mcp": {"waitSeconds": 50, "callSeconds": 0.2}}}' });
      expect(await annal.ok("resolve", "retry")).to.include("no answer in time");
      await until(() => stubborn.calls().length === 2 && !stubborn.pids().some(isRunning));
    },
  );
});
