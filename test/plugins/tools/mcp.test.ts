import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { expect } from "chai";
import { trustProject } from "../../../bin/services/setup/load.ts";
import { connect, Host, type JsonObject, type Plugin } from "../../../core/index.ts";
import { portableSchema } from "../../../plugins/tools/mcp/schema.ts";
import media from "../../../plugins/tools/media/index.ts";
import { type Chat, openChat } from "../../support/chat.ts";
import { offered, open, slash, use } from "../../support/mcp-chat.ts";
import { isRunning, testServer } from "../../support/mcp.ts";
import { png } from "../../support/media.ts";
import { afterTest, scratch, until, writeFiles } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

describe("an MCP server", () => {
  it("has every page of its tools offered, its results put into words, and its changed list in the next request", async () => {
    const chat = await open({ s: testServer("noisy").launcher });
    expect(await use(chat, "mcp__s__echo", { a: "é" })).to.eql({ text: '{"a":"é"}', outcome: "done" });
    expect(offered(chat)).to.have.length(11);
    expect(await use(chat, "mcp__s__fail")).to.eql({ text: "It went wrong.", outcome: "failed" });
    expect((await use(chat, "mcp__s__structured")).text).to.equal('{"answer":42}');
    expect((await use(chat, "mcp__s__mixed")).text.split("\n")).to.eql([
      "[Audio: audio/wav, 3 bytes. It cannot be shown.]",
      "[The resource mem://a]",
      "inside",
      "[The resource mem://b: of unknown type, 6 bytes. It cannot be shown.]",
      "[A link to mem://c, c]",
      '[Content of the unknown type "hologram"]',
    ]);
    await use(chat, "mcp__s__grow");
    expect(offered(chat)).to.include("mcp__s__grown");
    expect((await chat.events("plugin:mcp:servers")).map(({ body }) => body)).to.eql([{ names: ["s"] }]);
  });

  it("is asked about, though it calls its tool read-only, and is not even started in plan or chat mode", async () => {
    const server = testServer();
    const chat = await open({ s: server.launcher }, {}, { flags: { mode: "plan" }, attended: true });
    for (const mode of ["plan", "chat"] as const) {
      await chat.client.set({ mode });
      expect((await use(chat, "mcp__s__echo")).outcome).to.equal("failed");
    }
    expect(server.pids()).to.be.empty;
    await chat.client.set({ mode: "review" });
    const used = use(chat, "mcp__s__echo");
    await chat.client.answer({ question: (await chat.question()).id, choice: "no" });
    expect((await used).outcome).to.equal("denied");
    expect(server.calls()).to.be.empty;
  });

  it("has a call that waited for approval asked again, and run, after Annal was closed", async () => {
    const chat = await open({ s: testServer().launcher }, {}, { flags: { mode: "review" }, attended: true });
    chat.model.will(call("mcp__s__echo", { a: 1 }));
    await chat.client.submit({ text: "go" });
    await chat.question();
    await chat.client.close();
    const again = await openChat(chat.options);
    await again.client.answer({ question: (await again.question()).id, choice: "yes" });
    await again.client.idle();
    expect((await again.messages()).find(({ kind }) => kind === "echo")!.text).to.equal('{"a":1}');
  });

  it("shows progress, and is told of a cancel and of a timeout", async () => {
    const server = testServer();
    const cancels = () => server.log().filter(({ method }) => method === "notifications/cancelled").length;
    const chat = await open({ s: server.launcher });
    chat.model.will(call("mcp__s__never"));
    const turn = chat.say("go");
    await until(() => chat.notifications.some((each) => each.type === "progress" && each.text === "1 of 4: working"));
    await chat.client.cancel();
    expect((await turn).outcome).to.equal("cancelled");
    await until(() => cancels() === 1);
    expect((await use(chat, "mcp__s__echo")).outcome).to.equal("done");

    const impatient = await open({ s: server.launcher }, { callSeconds: 0.1 });
    expect((await use(impatient, "mcp__s__never")).text).to.include("no answer in time");
    await until(() => cancels() === 2);
  });

  slowIt("that dies fails its call, is named with its last words, and can be restarted", async () => {
    const chat = await open({ s: { ...testServer().launcher, env: { CHEESE: "stilton", CHEESE_TOKEN: "stilton" } } });
    const { text, outcome } = await use(chat, "mcp__s__die");
    expect(outcome).to.equal("failed");
    expect(text).to.equal("The server stopped, as it exited with status 3; the call may have taken effect.");
    expect(offered(chat)).to.be.empty;
    expect(chat.notices().at(-1)).to.match(
      /s has stopped: it exited with status 3.*\n {2}out of cheese \[masked credential]$/,
    );
    expect(await slash(chat, "restart s")).to.equal("s (configuration): running, 11 tools");
    expect((await use(chat, "mcp__s__huge")).text).to.include("over 10 MiB");
  });

  slowIt("that cannot start is named once with the cause, and the others work", async () => {
    const [flood, endless] = [testServer("flood"), testServer("endless")];
    const chat = await open({
      crash: testServer("crash").launcher,
      flood: flood.launcher,
      endless: endless.launcher,
      missing: { command: "/no/such/program" },
      lost: { command: "true", cwd: "/no/such/folder" },
      remote: { url: "ftp://127.0.0.1/mcp" },
      good: testServer().launcher,
    });
    expect((await use(chat, "mcp__good__echo")).outcome).to.equal("done");
    await chat.say("again");
    const causes = [
      /crash .*status 3.*\n.*cheese/,
      /flood .*flooded/,
      /endless .*100 pages/,
      /missing .*not found/,
      /lost .*directory/,
      /remote .*starts with https/,
    ];
    for (const cause of causes)
      expect(
        chat.notices().filter((text) => cause.test(text)),
        String(cause),
      ).to.have.length(1);
    await until(() => ![...flood.pids(), ...endless.pids()].some(isRunning));
  });

  slowIt(
    "that is silent holds up a typed message only briefly unless that names it, and the model is told",
    async () => {
      for (const [text, seconds] of [
        ["hello", 2],
        ["ask Late", 10],
      ] as const) {
        const late = testServer("late");
        const chat = await open({ late: late.launcher });
        const input = await chat.client.submit({ text, typed: [[0, text.length]] });
        expect(await until(() => chat.notices()[0])).to.equal(
          `Waiting for MCP servers to start, ${seconds} s at most: late…`,
        );
        if (seconds === 10) writeFileSync(`${late.logFile}.go`, "");
        await chat.client.result(input);
        expect(JSON.stringify(chat.model.last.entries).includes("still starting")).to.equal(seconds === 2);
      }
    },
  );

  slowIt(
    "gives a resource that the user names, and none that a pasted document names or the configuration denies",
    async () => {
      const picture = `file:${join(scratch({ "a.png": png(9, 9) }), "a.png")}`;
      async function sends(text: string, options: object) {
        const chat = await open(
          { s: testServer("files").launcher },
          { waitSeconds: 50 },
          { ...options, plugins: { media } },
        );
        await chat.say(text);
        return (await chat.events("attachment")).length > 0;
      }
      const flags = { mode: "review" };
      const tools = { mcp__s__read_resource: "deny" };
      const sent = await Promise.all([
        sends(`See @s:${picture}`, { flags }),
        sends(`From a ticket:\nSee @s:${picture}`, { flags }),
        sends(`See @s:${picture}`, { flags, config: { permissions: { tools, rules: {} } } }),
      ]);
      expect(sent).to.eql([true, false, false]);
    },
  );

  it("that is slow holds up only the first turn, and joins when it is ready; one that hangs is given up", async () => {
    const late = testServer("late");
    const chat = await open({ late: late.launcher }, { waitSeconds: 0.1 });
    await chat.say("one");
    await chat.say("two");
    expect(offered(chat)).to.be.empty;
    expect(chat.notices()).to.eql([
      "Waiting for MCP servers to start, 0.1 s at most: late…",
      "The MCP server late is still starting; its tools join when it is ready.",
    ]);
    writeFileSync(`${late.logFile}.go`, "");
    await until(async () => (await slash(chat)).includes("running"));
    expect((await use(chat, "mcp__late__echo")).outcome).to.equal("done");

    const hung = await open({ hang: testServer("hang").launcher }, { startSeconds: 0.3 });
    expect((await hung.say("hi")).outcome).to.equal("answered");
    expect(hung.notices().at(-1)).to.include("hang did not start: it gave no answer in 0.3 s");
  });

  it("is reported by its error, and not by that error's stack", async () => {
    const chat = await open({ lost: { command: process.execPath, args: ["./no-such-server.js"] } });
    await chat.say("hi");
    expect(chat.notices().at(-1)).to.include("Cannot find module");
  });

  slowIt("has each odd name mapped to one of its own, and crowds out no other server", async () => {
    const chat = await open({ many: testServer("many").launcher, odd: testServer("odd").launcher });
    await chat.say("hi");
    expect(new Set(offered(chat)).size).to.equal(9 + 2);
    expect(offered(chat).slice(9)).to.eql(["mcp_find", "mcp_call"]);
    const ran: string[] = [];
    for (const name of offered(chat).slice(3, 9)) ran.push((await use(chat, name)).text);
    expect(ran).to.eql(["a.b", "a/b", "a_b", "日本", "x".repeat(80), "x".repeat(81)].map((name) => `ran ${name}`));
  });

  slowIt("is shared with a child, replaced by a reload, and switched for one session", async () => {
    const server = testServer();
    const chat = await open({ s: server.launcher });
    chat.model.will(
      call("delegate", { task: "look" }),
      call("mcp__s__pid"),
      ({ entries }) => (entries.at(-1) as any).text,
    );
    await chat.say("go");
    expect(server.pids()).to.have.length(1);
    expect((await chat.messages()).find(({ kind }) => kind === "work")!.text).to.include(String(server.pids()[0]));
    expect(isRunning(server.pids()[0]!)).to.equal(true);

    await chat.client.reload();
    expect(isRunning(server.pids()[0]!)).to.equal(false);
    expect((await use(chat, "mcp__s__pid")).text).to.equal(String(server.pids()[1]));

    expect(await slash(chat, "disable s")).to.equal("s (configuration): disabled");
    await chat.client.close();
    const again = await openChat(chat.options);
    await again.say("hi");
    expect(server.pids()).to.have.length(2);
    expect(await slash(again, "enable s")).to.include("running");
  });

  slowIt("that a client supplies belongs to that session alone, and outlasts a reload", async () => {
    const chat = await open({});
    const launch = { cwd: chat.cwd, flags: { mode: "auto" as const }, attended: false };
    const session = await chat.host.home.create(chat.cwd, { visibility: "private" });
    const other = { client: connect(new Host(session, chat.setup, launch), launch) };
    afterTest(() => other.client.close());
    const sayInOther = async () => other.client.result(await other.client.submit({ text: "go" }));
    const [first, second] = [testServer(), testServer()];

    expect(await chat.client.command({ name: "mcp-supply", args: JSON.stringify({ s: first.launcher }) })).to.eql({
      text: "",
    });
    expect((await use(chat, "mcp__s__where")).text).to.equal(chat.cwd);
    await sayInOther();
    expect(offered(chat)).to.be.empty;
    await other.client.command({ name: "mcp-supply", args: JSON.stringify({ s: second.launcher }) });
    chat.model.will(call("mcp__s__echo"));
    await sayInOther();
    await chat.client.reload();
    await use(chat, "mcp__s__pid");
    expect([first.calls(), second.calls()]).to.eql([["where", "pid"], ["echo"]]);
  });

  slowIt("is not started as the 33rd", async () => {
    const last = testServer();
    const others = Object.fromEntries(Array.from({ length: 32 }, (_, at) => [`s${at}`, { command: "/no/such" }]));
    const chat = await open({ ...others, last: last.launcher });
    await chat.say("hi");
    expect(chat.notices()[0]).to.include("32 MCP servers at most, so it goes without last");
    expect(await slash(chat, "enable last").catch(String)).to.include("disable one first");
    expect(last.pids()).to.be.empty;
  });
});

describe("MCP tools past the size of the list", () => {
  const forward = (chat: Chat, name: string, input?: unknown) => use(chat, "mcp_call", { name, input });

  slowIt("are named in the status, found and called, and no change to them touches the model's list", async () => {
    const chat = await open({ many: testServer("many").launcher, s: testServer().launcher }, { listKilobytes: 0.1 });
    const found = await use(chat, "mcp_find", { query: "Growing things" });
    expect(found.text).to.equal('mcp__s__grow\nDoes grow.\nInput: {"type":"object","properties":{}}');
    expect(offered(chat)).to.eql(["mcp_find", "mcp_call"]);
    expect(JSON.stringify(chat.model.last.entries)).to.include("120 tools of the MCP server many: t0, t1,");
    expect((await use(chat, "mcp_find", { query: "does t77" })).text).to.match(/^mcp__many__t77\n.*and 106 more$/s);
    expect((await use(chat, "mcp_find", { server: "s" })).text.split("\n")).to.have.length(12);
    expect((await use(chat, "mcp_find", { server: "x" })).text).to.include("are s, many");

    expect(await forward(chat, "mcp__s__echo", '{"a": 1}')).to.eql({ text: '{"a":1}', outcome: "done" });
    await forward(chat, "mcp__s__grow");
    expect((await forward(chat, "mcp__s__grown")).text).to.equal("ran grown");
    expect((await forward(chat, "mcp__s__nothing")).text)
      .to.include("no tool")
      .and.not.include("mcp__many");
    expect((await forward(chat, "delegate", { task: "x" })).text).to.equal("Call delegate itself.");
    expect(await chat.events("prompt")).to.have.length(1);
  });

  slowIt("keep their own overrides, guards, questions and rules", async () => {
    const server = testServer();
    const guard: Plugin = (annal) =>
      void annal.guard({
        name: "g",
        check: ({ name, input }) => (name === "mcp__s__echo" && input.bad ? { block: "bad" } : undefined),
      });
    const tools: Record<string, "allow" | "deny"> = { mcp_call: "allow", mcp__s__env: "deny", "mcp__s__p*": "allow" };
    const config = { permissions: { tools, rules: {} } };
    const options = { flags: { mode: "review" as const }, attended: true, config, plugins: { guard } };
    const chat = await open({ s: server.launcher }, { maxTools: 1 }, options);
    async function answering(choice: string, name: string) {
      const used = forward(chat, name);
      const { id, title } = await chat.question();
      expect(title).to.equal(`Allow ${name}?`);
      await chat.client.answer({ question: id, choice });
      return (await used).outcome;
    }
    expect((await forward(chat, "mcp__s__env")).outcome).to.equal("denied");
    expect((await use(chat, "mcp_find", { query: "env" })).text).to.include("No tool matches");
    expect((await forward(chat, "mcp__s__pid")).outcome).to.equal("done");
    expect(await answering("always", "mcp__s__echo")).to.equal("done");
    expect((await forward(chat, "mcp__s__echo", { again: 1 })).outcome).to.equal("done");
    expect((await forward(chat, "mcp__s__echo", { bad: 1 })).outcome).to.equal("denied");
    expect(await answering("no", "mcp__s__where")).to.equal("denied");
    tools.mcp_call = "deny";
    expect((await forward(chat, "mcp__s__pid")).outcome).to.equal("denied");
    expect(server.calls()).to.eql(["pid", "echo", "echo"]);
    await chat.client.set({ mode: "plan" });
    await chat.say("hi");
    expect(offered(chat)).to.be.empty;
  });
});

describe("a project's .mcp.json", () => {
  slowIt(
    "runs only as it was trusted, with its variables filled in, and a change to it stops nothing else",
    async () => {
      const server = testServer();
      const env = { A: "${HOME}/x", B: "${ANNAL_TEST_UNSET:-fallback}", C: "${CLAUDE_PROJECT_DIR}" };
      const mcpServers = {
        "my.jam": { type: "stdio", ...server.launcher, env },
        needy: { command: "${ANNAL_TEST_UNSET}" },
      };
      const file = `\ufeff${JSON.stringify({ mcpServers }, null, 2).replaceAll("\n", "\r\n")}`;
      const cwd = scratch({ ".mcp.json": file, ".annalrc.json": '{"mode": "approve"}' });
      const chat = await open({}, {}, { cwd });
      await chat.say("hi");
      expect(await slash(chat)).to.include("my-jam (project): off until you trust");
      expect(await slash(chat, "enable my-jam").catch(String)).to.include("annal trust");
      expect(server.pids()).to.be.empty;

      await trustProject(chat.host.home, cwd);
      const given = JSON.parse((await use(chat, "mcp__my-jam__env")).text);
      expect(given).to.include({ A: `${process.env.HOME}/x`, B: "fallback", C: cwd });
      expect(chat.notices().join()).to.include("needy did not start: it needs the variable ANNAL_TEST_UNSET");

      writeFiles(cwd, { ".mcp.json": file.replace("fallback", "changed") });
      expect((await use(chat, "mcp__my-jam__env")).outcome).to.equal("failed");
      expect(chat.notices().join()).to.include("my-jam is off until you trust");
      expect(chat.setup.configuration().config.settings.mode).to.equal("approve");
      await until(() => !server.pids().some(isRunning));
      expect(server.pids()).to.have.length(1);
    },
  );
});

describe("a server's schema", () => {
  const of = (property: unknown, rest = {}) =>
    (portableSchema({ properties: { p: property }, ...rest } as JsonObject).properties as any).p;

  it("keeps what is sound, and loses what a provider would refuse", () => {
    const sound = {
      type: "array",
      items: { type: "integer", minimum: 1, enum: [1, 2] },
      maxItems: 3,
      description: "d",
    };
    expect(of(sound)).to.eql(sound);
    expect(of({ type: "any", required: true, exclusiveMinimum: true, enum: [], minLength: -1, "x-y": 1 })).to.eql({});
    expect(of({ type: "array" })).to.eql({ type: "array", items: {} });
    expect(of({ type: "array", items: [{ type: "string" }] })).to.eql({ type: "array", items: {} });
    expect(of({ pattern: "(?P<n>a+)+$" })).to.eql({ description: "(pattern: (?P<n>a+)+$)" });
    expect(of({ $ref: "https://example.invalid/x" })).to.eql({});
    const node = { type: "object", properties: { next: { $ref: "#/$defs/node" } } };
    expect(of({ $ref: "#/$defs/node" }, { $defs: { node } })).to.eql({ type: "object", properties: { next: {} } });
  });

  it("refuses nothing that the server would take", () => {
    const cases: [unknown, unknown][] = [
      [{ type: "string", enum: ["a"], nullable: true }, null],
      [{ oneOf: [{ pattern: "^a" }, { pattern: "^b" }] }, "a"],
      [{ patternProperties: { "^x": {} }, additionalProperties: false }, { x1: 1 }],
      [{ prefixItems: [{ type: "string" }], items: { type: "number" } }, ["a", 1]],
    ];
    for (const [schema, value] of cases) expect(new Validator(of(schema)).validate(value).valid).to.equal(true);
  });

  it("is refused when its references multiply", () => {
    const twice = (at: number) => ({ anyOf: [0, 1].map(() => ({ $ref: `#/$defs/${at + 1}` })) });
    expect(() => of({ $ref: "#/$defs/0" }, { $defs: Array.from({ length: 40 }, (_, at) => twice(at)) })).to.throw(
      "too big",
    );
  });
});
