import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { mentionsIn } from "../../../core/api/find-mentions.ts";
import type { Input, Plugin } from "../../../core/index.ts";
import delegate from "../../../plugins/tools/delegate.ts";
import type { ChatOptions } from "../../support/chat.ts";
import { latch, rejection } from "../../support/drive.ts";
import { scratch, until, writeFiles } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { openTools } from "./open-tools.ts";

async function open(files: Parameters<typeof scratch>[0], options?: ChatOptions) {
  const chat = await openTools(files, options);
  /** Returns what the model read from this message on. */
  async function send(text: string, more: Partial<Input> = {}) {
    await chat.client.result(await chat.client.submit({ text, ...more }));
    const seen = textOf(chat.model.last);
    return seen.slice(seen.lastIndexOf(text));
  }
  return { ...chat, send, type: (text: string) => send(text, { typed: [[0, text.length]] }) };
}

describe("an @ mention", () => {
  it("is found as people write it, and not in an address or in code", () => {
    const text =
      'See @a.ts, (@app/(shop)) @"b c.md" @d\\ e? 看@f.ts。 me@x.org `@code` @a.ts x/@types\n```\n@Input\n```';
    expect(mentionsIn(text).map(({ word }) => word)).to.eql(["a.ts", "app/(shop)", "b c.md", "d e", "f.ts"]);
  });

  it("sends a file, some lines or a folder, masked, and leaves the user's words as they are", async () => {
    const files = { "src/a.ts": "one\r\ntwo\r\nthree\r\n", ".env": "DB_PASSWORD=Zq8vN2xK7pLm4Rt9\n", bin: "\0" };
    const { send, messages, events, client, notices, ok } = await open(files);
    const text = "@src/a.ts:2-2 @src/ @.env @bin @nobody";
    const seen = await send(text, { keepSecrets: true });
    expect(seen).to.include('<file path="src/a.ts">\n2\ttwo\n[').and.include('<folder path="src/">\na.ts\n</folder>');
    expect(seen).to.include("DB_PASSWORD=[masked credential]");
    expect(JSON.stringify(await events())).not.to.include("Zq8v");
    expect((await messages())[0]!.text).to.equal(text);
    expect(notices().join()).to.include("Only the name of @bin is sent").and.not.include("nobody");
    const { seq } = (await events("request"))[0];
    expect(textOf(await client.request({ seq }))).to.include("2\ttwo");
    expect(await ok("zoom", { id: 0, n: 1 })).to.include("2\ttwo");
  });

  it("is bounded for each file and for the message", async () => {
    const names = ["a", "b", "c", "d", "e"];
    const { send, notices } = await open(Object.fromEntries(names.map((name) => [name, "a line\n".repeat(20_000)])));
    const seen = await send(names.map((name) => `@${name}`).join(" "));
    expect(seen.length).to.be.within(95_000, 101_000);
    expect(seen.match(/read with offset/g)).to.have.length(4);
    expect(notices().join()).to.include("from @e on");
  });

  it("counts as a read, but only once a turn has taken it", async () => {
    const { cwd, ok, model, client, messages } = await open({ a: "one" });
    await ok("read", { path: "a" });
    writeFiles(cwd, { a: "mine" });
    const held = latch<ReturnType<typeof call>>();
    const write = () => call("write", { path: "a", content: "theirs" });
    model.will(() => held.opened, "no", write(), "yes");
    await client.submit({ text: "go" });
    await until(() => model.steps.length === 3);
    const queued = await client.submit({ text: "look at @a" });
    held.open(write());
    await client.result(queued);
    expect((await messages()).flatMap(({ result }) => result?.outcome ?? [])).to.eql(["done", "failed", "done"]);
  });

  it("reaches outside only where the user typed the way there, and never Annal's home", async () => {
    const far = join(scratch({ far: "faraway" }), "far");
    const { send, type, cwd, home } = await open({});
    symlinkSync(far, join(cwd, "link"));
    writeFiles(home, { own: "faraway" });
    expect(await send(`@${far}`)).not.to.include("faraway");
    expect(await type(`@link @${home}/own`)).not.to.include("faraway");
    expect(await type(`@${far}`)).to.include("faraway");
  });

  it("sends nothing for an outsider, a child, piped text, chat mode, a denied read or a guard's block", async () => {
    const guard: Plugin = (annal) =>
      void annal.guard({ name: "g", check: ({ input }) => (input.path === "b" ? { block: "No." } : undefined) });
    const { send, type, model, client, setup } = await open(
      { a: "inside", b: "inside" },
      { plugins: { delegate, guard } },
    );
    await send("@a", { outsider: true });
    await send("see @a", { wordsEnd: 3 });
    await type("@b");
    model.will(call("delegate", { task: "see @a" }));
    await send("go");
    await client.set({ mode: "chat" });
    await type("@a");
    await client.set({ mode: "auto" });
    setup.configuration().config.permissions = { tools: { read: "deny" }, rules: {} };
    await type("@a");
    expect(model.requests.map(textOf).join()).not.to.include("inside");
  });

  it("may be a plugin's, whose error refuses the message, and whose wait lets no later message overtake", async () => {
    const slow = latch<{ text: string }>();
    const own: Plugin = (annal) =>
      void annal.mention({
        name: "own",
        expand: (word) => (word === "slow" ? slow.opened : Promise.reject(new Error("Gone."))),
      });
    const { client, messages, model } = await open({}, { plugins: { own } });
    expect((await rejection(client.submit({ text: "@lost" }))).message).to.include("@lost: Gone.");
    const both = Promise.all([client.submit({ text: "@slow" }), client.submit({ text: "second" })]);
    setTimeout(() => slow.open({ text: "expanded" }), 50);
    await both;
    await client.idle();
    expect((await messages()).filter(({ kind }) => kind === "user").map(({ text }) => text)).to.eql([
      "@slow",
      "second",
    ]);
    expect(textOf(model.requests[0]!)).to.include("@slow\n\nexpanded");
  });
});
