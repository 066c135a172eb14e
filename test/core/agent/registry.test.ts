import { expect } from "chai";
import type { Plugin, PluginApi, Provider } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { never, rejection, results, tools } from "../../support/drive.ts";
import { FakeWorld } from "../../support/fake-world.ts";
import { scratchHome, until } from "../../support/scratch.ts";
import { call, calls } from "../../support/scripted.ts";

const oops = () => {
  throw new Error("oops");
};
const tool = { name: "fine", description: "", input: { type: "object" }, run: () => "" };

describe("a plugin that fails", () => {
  it("to load is listed with the cause, and leaves nothing behind", async () => {
    const circular: any = { type: "object" };
    circular.not = circular;
    const mistakes: Record<string, [(annal: any) => unknown, RegExp]> = {
      throws: [oops, /oops/],
      nameless: [(annal) => annal.tool({ ...tool, name: "two words" }), /needs a name/],
      runless: [(annal) => annal.tool({ ...tool, run: undefined }), /"run" must be/],
      effect: [(annal) => annal.tool({ ...tool, effect: "write" }), /"effect" must be/],
      scalar: [(annal) => annal.tool({ ...tool, input: { type: "string" } }), /JSON Schema/],
      circular: [(annal) => annal.tool({ ...tool, input: circular }), /JSON Schema/],
      library: [(annal) => annal.tool({ ...tool, input: { type: "object", parse() {} } }), /plain data/],
      listener: [(annal) => annal.on("turn", oops), /one of event, open, close, step/],
    };
    const plugins = Object.entries(mistakes).map(([name, [mistake]]) => [
      name,
      (annal: PluginApi) => (annal.tool(tool), mistake(annal)),
    ]);
    const chat = await openChat({ plugins: Object.fromEntries(plugins) });
    const listed = await chat.client.plugins();
    for (const [name, [, message]] of Object.entries(mistakes)) {
      expect(listed.find((each) => each.name === name)!.problem)
        .to.match(message)
        .and.contain(`Plugin ${name}`);
    }
    expect(await chat.client.tools()).to.deep.equal([]);
    expect(await chat.say("hello")).to.include({ outcome: "answered" });
  });

  it("by hanging is given up after ten seconds, and registers nothing later", async () => {
    const world = new FakeWorld();
    let api: PluginApi | undefined;
    const opening = openChat({ world, plugins: { hangs: (annal) => ((api = annal), never()) } });
    await until(() => api);
    await world.elapse(10_000);
    const chat = await opening;
    api!.tool(tool);
    expect((await chat.client.plugins()).at(-1)!.problem).to.contain("over 10 seconds");
    expect(await chat.client.tools()).to.deep.equal([]);
  });

  it("in a tool, preview, command or listener is named, and the chat goes on", async () => {
    const source = `export default (annal) => {
      const oops = () => { throw new Error("oops"); };
      const tool = { description: "", input: { type: "object" }, run: oops };
      annal.tool({ ...tool, name: "runs", effect: "read" });
      annal.tool({ ...tool, name: "previews", preview: oops });
      annal.command({ name: "boom", description: "", run: oops });
      for (const when of ["open", "event", "close"]) annal.on(when, async () => oops());
    };`;
    const chat = await openChat({ home: scratchHome({ "plugins/faulty.mjs": source }), attended: true });
    chat.model.will(calls(call("runs"), call("previews")));
    expect(await chat.say("hello")).to.include({ outcome: "answered" });
    const blamed = (hook: string) => `Plugin faulty failed in its ${hook}: oops`;
    expect((await results(chat)).map(({ text }) => text)).to.deep.equal(["tool runs", "tool previews"].map(blamed));
    expect((await rejection(chat.client.command({ name: "boom", args: "" }))).message).to.equal(
      blamed("command /boom"),
    );
    await chat.client.close();
    expect(chat.notices()).to.deep.equal(['on("open")', 'on("event")', 'on("close")'].map(blamed));
  });

  describe("as a provider", () => {
    const providing = (fields: Partial<Record<keyof Provider, unknown>>): Record<string, Plugin> => ({
      faulty: (annal) =>
        void annal.provider({ name: "p", describe: () => ({ window: 99_000 }), respond: oops, ...fields } as Provider),
    });

    it("is named in the turn's error", async () => {
      const faults = [{}, { respond: async () => ({ text: 5 }) }, { describe: oops }, { describe: () => ({}) }];
      for (const fields of faults) {
        const chat = await openChat({ plugins: providing(fields), flags: { model: "p/m" } });
        expect((await chat.say("hello")).error).to.contain("Plugin faulty failed in its provider");
      }
    });

    it("does not stop a chat with another provider", async () => {
      for (const secrets of [oops, () => [7]]) {
        const chat = await openChat({ plugins: providing({ defaults: { agent: "m" }, ready: oops, secrets }) });
        expect(await chat.say("hello")).to.include({ outcome: "answered" });
      }
    });

    it("cannot spoil the totals with usage that is no number", async () => {
      const chat = await openChat();
      chat.model.will({ text: "ok", usage: { input: "5", output: Infinity, cacheRead: 2, cost: NaN } as any });
      await chat.say("hello");
      expect((await chat.client.status()).usage.agent).to.include({ input: 0, output: 0, cacheRead: 2, unpriced: 1 });
    });
  });
});

describe("registering", () => {
  it("lets a later tool take an earlier one's name, until it is taken back", async () => {
    let unregister!: () => void;
    const later: Plugin = (annal) => void (unregister = annal.tool(tool));
    const chat = await openChat({ plugins: { earlier: tools({ fine: {} }), later } });
    const owners = async () => (await chat.client.tools()).map(({ plugin }) => plugin);
    expect(await owners()).to.deep.equal(["later"]);
    unregister();
    expect(await owners()).to.deep.equal(["earlier"]);
  });
});
