import { expect } from "chai";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rescueSession } from "../../../bin/services/store/rescue.ts";
import type { ModelInfo, ModelRequest, Plugin } from "../../../core/index.ts";
import { serverError } from "../../../core/index.ts";
import extractive from "../../../plugins/compactors/extractive/index.ts";
import { fit } from "../../../plugins/lib/picture.ts";
import files from "../../../plugins/tools/files/index.ts";
import media from "../../../plugins/tools/media/index.ts";
import memory from "../../../plugins/tools/memory.ts";
import { type ChatOptions, openChat } from "../../support/chat.ts";
import { TOKENS } from "../../support/made-up-keys.ts";
import { decode, noise, pdf, photo, PLACE, png, pngChunk } from "../../support/media.ts";
import { scratch, until } from "../../support/scratch.ts";
import { call, calls, textOf } from "../../support/scripted.ts";
import { failureOf, FakeRemote, Machine } from "../../support/sync.ts";
import { slowIt } from "../../support/size.ts";

const SEES = { window: 1_000_000, pictures: true, pdf: true };
const SHOT = png(64, 48);

/** Takes `WIDTH HEIGHT BYTES` for a picture, so that the tests of limits need decode none. */
const described: Plugin = (annal) => {
  annal.converter({
    name: "described",
    convert({ name, bytes }) {
      const [width, height, size] = Buffer.from(bytes).toString().split(" ").map(Number);
      return { type: "image/png", width, height, data: Buffer.alloc(size!, name).toString("base64") };
    },
  });
  annal.tool<{ name: string; as: string }>({
    name: "shoot",
    description: "Take a picture.",
    input: { type: "object" },
    effect: "read",
    run: ({ name, as }) => ({ text: "Taken.", attachments: [{ name, bytes: Buffer.from(as) }] }),
  });
};

const attached = (given: Record<string, Buffer | string>) =>
  Object.entries(given).map(([name, bytes]) => ({ name, data: Buffer.from(bytes).toString("base64") }));

const filesOf = ({ entries }: Pick<ModelRequest, "entries">) =>
  entries.flatMap((entry) => ("files" in entry ? (entry.files ?? []) : []));

const namesIn = (request: ModelRequest) => filesOf(request).map(({ name }) => name);

async function open(info: Partial<ModelInfo> = {}, options: ChatOptions = {}) {
  const chat = await openChat({ ...options, plugins: { files, media, memory, ...options.plugins } });
  chat.model.info = { ...SEES, ...info };
  return {
    ...chat,
    send: async (given: Record<string, Buffer | string>, text = "look") =>
      chat.client.result(await chat.client.submit({ text, attachments: attached(given) })),
    /** Every request, built again from the journal, is what the provider got. */
    async expectExactRequests() {
      const rebuilt = await Promise.all((await chat.events("request")).map(({ seq }) => chat.client.request({ seq })));
      const plain = (entries: unknown) => JSON.parse(JSON.stringify(entries));
      expect(rebuilt.map(({ entries }) => entries)).to.eql(chat.model.requests.map(({ entries }) => plain(entries)));
    },
  };
}

describe("pictures", () => {
  slowIt("are turned upright in each orientation, and lose their place", async () => {
    const chat = await open();
    const marked = png(32, 16, (x, y) => (x < 8 && y < 8 ? 0xff0000ff : 0xffffffff));
    const corners = ["top left", "top right", "bottom right", "bottom left"];
    const photos = [1, 2, 3, 4, 5, 6, 7, 8].map((each) => [`${each}.jpg`, photo(marked, each)]);
    const tagged = png(8, 8, undefined, [
      pngChunk("eXIf", Buffer.from(PLACE)),
      pngChunk("tEXt", Buffer.from(`a\0${PLACE}`)),
    ]);
    await chat.send({ ...Object.fromEntries(photos), "tagged.png": Buffer.concat([tagged, Buffer.from(PLACE)]) });

    const sent = filesOf(chat.model.last);
    const seen = sent.slice(0, 8).map(({ data }) => {
      const { width, height, at } = decode(data);
      const pixels = [at(2, 2), at(width - 3, 2), at(width - 3, height - 3), at(2, height - 3)];
      return `${width}x${height} ${corners[pixels.findIndex(([, green]) => green! < 100)]}`;
    });
    expect(seen).to.eql([...corners.map((each) => `32x16 ${each}`), ...corners.map((each) => `16x32 ${each}`)]);
    expect(sent).to.have.length(9);
    for (const { body } of await chat.events("attachment")) {
      expect(Buffer.from(body.data, "base64").includes(PLACE)).to.equal(false);
    }
  });

  slowIt("are scaled to 2,000 pixels and a megabyte, with white for what was transparent", async () => {
    const chat = await open();
    const grain = noise(1);
    await chat.send({ "wide.png": png(4000, 100), "grain.png": png(800, 800, (x) => (x < 64 ? 0 : grain())) });
    const [wide, grainy] = filesOf(chat.model.last);
    expect(decode(wide!.data)).to.include({ width: 2000, height: 50 });
    expect([wide!.type, grainy!.type]).to.eql(["image/png", "image/jpeg"]);
    expect(Buffer.byteLength(grainy!.data, "base64")).to.be.at.most(1_000_000);
    expect(decode(grainy!.data).at(8, 8)).to.eql([255, 255, 255]);
    expect((await chat.messages())[0]!.text).to.equal(
      "look\n[Picture: wide.png, 2000x50]\n[Picture: grain.png, 800x800]",
    );
  });

  slowIt("refuse their message when they are broken or too large, and leave nothing behind", async () => {
    const chat = await open();
    const vast = Buffer.from(SHOT);
    vast.writeUInt32BE(20_000, 16);
    vast.writeUInt32BE(20_000, 20);
    const before = (await chat.client.status()).events;
    const refusals: [Buffer | string, string][] = [
      [SHOT.subarray(0, 60), "is damaged"],
      [vast, "20000x20000 pixels"],
      ["<html>Not found</html>", "neither a picture nor a PDF"],
      ["", "neither a picture nor a PDF"],
      ["\0\0\0\x18ftypheic\0\0\0\0", "HEIC or AVIF, which Annal cannot read; save it as JPEG, as with `sips"],
      ["%PDF-1.7 and no more", "is damaged"],
      [Buffer.alloc(32_000_001), "over 32 MB"],
    ];
    for (const [bytes, reason] of refusals) {
      expect((await failureOf(chat.send({ "bad.png": bytes }))).message)
        .to.match(/^bad\.png /)
        .and.include(reason);
    }
    const many = Object.fromEntries(Array.from({ length: 21 }, (_, at) => [`${at}.png`, SHOT]));
    expect((await failureOf(chat.send(many))).message).to.include("up to 20");
    const large = Buffer.alloc(20_000_001);
    expect((await failureOf(chat.send({ a: large, b: large }))).message).to.include("40 MB of files");
    expect((await chat.client.status()).events).to.equal(before);
  });

  it("are refused unread if decoding would take over half of a small machine's memory", async () => {
    const large = Buffer.from(SHOT);
    large.writeUInt32BE(8000, 16);
    large.writeUInt32BE(6000, 20);
    expect(await fit(large, 1e9)).to.equal("has 8000x6000 pixels, over the limit of 27 million; make it smaller");
  });

  slowIt("go with a prompt command, whose line may name one from elsewhere and whose text may not", async () => {
    const outside = scratch({ "mine.png": SHOT, "private.png": SHOT });
    const expand = () => `See @${outside}/private.png`;
    const prompts: Plugin = (annal) =>
      void annal.on("commands", () => [{ name: "fix", description: "", mentions: true, expand }]);
    const chat = await open({}, { plugins: { prompts } });
    await chat.client.command({ name: "fix", args: `@${outside}/mine.png`, attachments: attached({ pasted: SHOT }) });
    await chat.client.idle();
    expect(namesIn(chat.model.last)).to.eql(["pasted", `${outside}/mine.png`]);
    await chat.expectExactRequests();
  });

  slowIt("come from read, are stored once, and come back with zoom", async () => {
    const cwd = scratch({ "shot.png": SHOT, "cut.png": SHOT.subarray(0, 60), "words.png": "only words" });
    const chat = await open({}, { cwd, config: { warmBytes: 0 } });
    const read = (path: string) => call("read", { path });
    chat.model.will(calls(read("shot.png"), read("cut.png"), read("words.png")), read("shot.png"), "Seen.");
    await chat.say("look");
    const results = (await chat.messages()).filter(({ result }) => result);
    expect(results.map(({ result }) => result!.outcome)).to.eql(["done", "failed", "done", "done"]);
    expect(results[0]!.text).to.equal("[Picture: shot.png, 64x48]");
    expect(results[1]!.text).to.include("cut.png is damaged");

    chat.model.will(call("zoom", { id: results[0]!.id, n: 1 }), "Seen again.");
    await chat.say("again");
    expect(filesOf(chat.model.requests.at(-2)!)).to.eql([]);
    expect(filesOf(chat.model.last)).to.eql([{ name: "shot.png", type: "image/png", data: SHOT.toString("base64") }]);
    expect(await chat.events("attachment")).to.have.length(1);
    expect(JSON.stringify([await chat.messages(), chat.notifications])).not.to.include(SHOT.toString("base64"));
    await chat.expectExactRequests();
  });

  slowIt("are attached by a mention, from outside the project too, but only if the user chose the file", async () => {
    const [cwd, desktop, home] = [scratch({ "shot.png": SHOT }), scratch({ "a b.PNG": png(9, 9) }), scratch()];
    const chat = await open({}, { cwd, home, config: { warmBytes: 0 } });
    await chat.say(`Is @shot.png, or @"${desktop}/a b.PNG", like @missing.png?`);
    expect(namesIn(chat.model.last)).to.eql(["shot.png", `${desktop}/a b.PNG`]);
    symlinkSync(join(desktop, "a b.PNG"), join(cwd, "link.png"));
    for (const text of ["See @link.png", `A pasted report:\nsee @"${desktop}/a b.PNG"`]) {
      await chat.say(text);
      expect(namesIn(chat.model.last)).to.eql([]);
    }
    writeFileSync(join(home, "own.png"), SHOT);
    expect((await failureOf(chat.say(`@${home}/own.png`))).message).to.include("own.png");
    await chat.client.result(await chat.client.submit({ text: "@shot.png", outsider: true }));
    expect(namesIn(chat.model.last)).to.eql([]);
  });

  it("stay named in the summary of a long message", async () => {
    const chat = await open({}, { plugins: { extractive } });
    const words = Array.from({ length: 80 }, (_, at) => `The part number ${at} of the page should be moved.`).join(" ");
    await chat.send({ "checkout-bug.png": SHOT }, words);
    await chat.client.summarize({});
    expect((await chat.client.view()).lines[0]!.text).to.include("checkout-bug.png");
  });
});

describe("a PDF", () => {
  const REPORT = pdf([["Quarterly report"], ["The total is 4711."]], { jpeg: photo(SHOT) });

  slowIt("goes whole, without a photo's place, or as text to a model that cannot see, which is told so", async () => {
    const chat = await open();
    await chat.send({ "report.pdf": REPORT });
    const whole = Buffer.from(filesOf(chat.model.last)[0]!.data, "base64");
    expect([whole.length, whole.includes("The total is 4711."), whole.includes(PLACE)]).to.eql([
      REPORT.length,
      true,
      false,
    ]);

    chat.model.info = { window: 100_000 };
    await chat.send({ "report.pdf": REPORT, "scan.pdf": pdf([[]]), "shot.png": SHOT });
    expect(filesOf(chat.model.last)).to.eql([]);
    expect(textOf(chat.model.last))
      .to.include("[Page 2]\nThe total is 4711.")
      .and.include("scan.pdf has no text")
      .and.include("You cannot see pictures, so shot.png is left out");
    expect(chat.notices().join()).to.include("cannot see pictures");
    await chat.expectExactRequests();
  });

  slowIt("keeps only its masked text if it holds a secret, even one that is wrapped or in its title", async () => {
    const chat = await open();
    const key = TOKENS.anthropic;
    await chat.send({
      "plain.pdf": pdf([[`The token is ${TOKENS.github}`, "and the rest stays."]]),
      "wrapped.pdf": pdf([[`Use ${key.slice(0, 20)}`, key.slice(20, 70), `${key.slice(70)} for it.`]]),
      "title.pdf": pdf([["Harmless."]], { title: TOKENS.npm }),
    });
    const stored = await chat.events("attachment");
    expect(stored.map(({ body }) => body.data)).to.eql(["", "", ""]);
    const all = JSON.stringify([await chat.events(), chat.model.requests]);
    for (const piece of [TOKENS.github, key.slice(20, 70), key.slice(70), TOKENS.npm])
      expect(all).not.to.include(piece);
    expect(textOf(chat.model.last)).to.include("the rest stays.").and.include(" for it.").and.include("Harmless.");
    expect(chat.notices().filter((each) => each.includes("holds a secret"))).to.have.length(3);
  });

  slowIt("goes as the start of its text if it is long, and zoom has the rest", async () => {
    const chat = await open({ window: 32_000 });
    const pages = Array.from({ length: 101 }, (_, at) =>
      Array.from({ length: 5 }, () => `Sheet ${at + 1} of a long manual.`),
    );
    let read = "";
    let page = 0;
    chat.model.otherwise = ({ entries }) => {
      const last = entries.at(-1)!;
      if (last.role === "tool") read += last.text;
      return read.includes("This is the last.") ? "Read." : call("zoom", { id: 0, n: 1, page: ++page });
    };
    expect((await chat.send({ "manual.pdf": pdf(pages) })).text).to.equal("Read.");
    expect(textOf(chat.model.requests[0]!))
      .to.include("Sheet 1 of")
      .and.include("zoom(0, 1)")
      .and.not.include("Sheet 101");
    expect(read).to.include("Sheet 101 of");
  });
});

describe("the files of a request", () => {
  const shoot = (name: string, as: string) => call("shoot", { name, as });

  for (const [limit, as, most, info] of [
    ["count", "10 10 10", 100, {}],
    ["bytes", "10 10 1000000", 12, {}],
    ["share of the window", "2000 1125 10", 3, { window: 32_768 }],
  ] as const) {
    slowIt(`stay within their ${limit}, and the newest is always shown`, async () => {
      const chat = await open(info, { plugins: { described } });
      const step = Math.ceil(most / 5);
      const steps = Array.from({ length: 7 }, (_, at) => Array.from({ length: step }, (__, n) => `${at}-${n}.png`));
      chat.model.will(...steps.map((names) => calls(...names.map((name) => shoot(name, as)))), "Done.");
      expect((await chat.say("go")).text).to.equal("Done.");
      const sent = chat.model.requests.slice(1).map(namesIn);
      expect(Math.max(...sent.map(({ length }) => length))).to.equal(most);
      expect(sent.map((names) => names.slice(-step))).to.eql(steps);
      if (limit !== "bytes") await chat.expectExactRequests();
    });
  }

  it("stay in a warm context, until a new message's have no room there", async () => {
    const chat = await open({ window: 32_768 }, { plugins: { described } });
    for (const name of ["a", "b", "c", "d"]) await chat.send({ [name]: "2000 1125 10" });
    expect(chat.model.requests.map((each) => namesIn(each).join(""))).to.eql(["a", "ab", "abc", "d"]);
    await chat.expectExactRequests();
  });

  it("of earlier turns are only named when a turn goes on in a fresh context", async () => {
    const chat = await open({}, { plugins: { described } });
    await chat.send({ old: "9 9 9" });
    chat.model.will(call("shoot", { name: "shot", as: "9 9 9" }), () => serverError(413, "request_too_large"));
    await chat.send({ new: "9 9 9" });
    expect(chat.model.requests.map((each) => namesIn(each).join(" "))).to.eql([
      "old",
      "old new",
      "old new shot",
      "new shot",
    ]);
    await chat.expectExactRequests();
  });

  it("are halved until the provider takes them, and poison no later turn", async () => {
    const chat = await open({}, { plugins: { described } });
    chat.model.otherwise = (request) => {
      if (namesIn(request).includes("bad")) return serverError(400, "Could not process image");
      return namesIn(request).length > 2 ? serverError(413, "request_too_large") : "ok";
    };
    expect((await chat.send({ bad: "9 9 9" })).text).to.equal("ok");
    expect(textOf(chat.model.last)).to.include("The provider did not take bad");
    expect(chat.notices().join()).to.include("Could not process image");
    await chat.send({ good: "9 9 9" });
    await chat.send({ a: "9 9 9", b: "9 9 9", c: "9 9 9", d: "9 9 9" });
    const sent = chat.model.requests.map((each) => namesIn(each).join(" "));
    expect(sent).to.eql(["bad", "", "good", "good a b c d", "a b c d", "c d"]);
    await chat.expectExactRequests();
  });

  it("are not zoomed out of a message that the provider refused", async () => {
    const chat = await open({}, { plugins: { described } });
    chat.model.will({ stop: "refusal" }, call("zoom", { id: 0, n: 1 }), "ok");
    await chat.send({ refused: "9 9 9" });
    await chat.say("what was that?");
    expect(chat.model.requests.map(namesIn)).to.eql([["refused"], [], []]);
  });
});

describe("attachments in copies of a session", () => {
  async function contentsOf({ client, messages }: { client: any; messages(): Promise<any[]> }) {
    const all = (await messages()).flatMap(({ attachments = [] }) => attachments);
    const contents = await Promise.all(all.map(({ seq }) => client.attachment({ seq })));
    return contents.map(({ data }) => Buffer.from(data, "base64").toString()).sort();
  }

  slowIt("are pulled, and survive a divergence in the winning history and in the fork", async () => {
    const [remote, first, second] = [new FakeRemote(), new Machine(), new Machine()];
    first.plugins = second.plugins = { described };
    const send = async ({ client }: { client: any }, name: string) =>
      client.result(await client.submit({ text: "look", attachments: attached({ [name]: `9 9 ${name.length}` }) }));
    const here = await first.open();
    await send(here, "shared");
    await here.push(remote);
    const there = await second.pull(await here.link());
    expect(await contentsOf(there)).to.eql(["shared"]);

    remote.faults.down = true;
    remote.faults.put = () => Promise.reject(new Error("down"));
    await send(here, "here");
    await send(there, "there");
    remote.faults = {};
    await here.push();
    await there.pull();
    await there.push();
    await here.pull();
    for (const chat of [here, there]) {
      expect(await contentsOf(chat)).to.eql(["here", "shared", "there"]);
      await chat.client.verify({});
    }
    const [fork] = [first, second].flatMap((machine) =>
      machine.home.list().flatMap(({ session }) => (session === here.client.session ? [] : { machine, session })),
    );
    expect(await contentsOf(await fork!.machine.open({ id: fork!.session })))
      .to.have.length(2)
      .and.include("shared");
  });

  it("are rescued from a damaged journal, but for one whose event is lost", async () => {
    const machine = Object.assign(new Machine(), { plugins: { described } });
    const chat = await machine.open();
    await chat.client.result(
      await chat.client.submit({ text: "look", attachments: attached({ lost: "9 9 4", kept: "9 9 4" }) }),
    );
    const events = await chat.client.events({ from: 0, limit: 100 });
    const id = await rescueSession(machine.home, {
      created: { visibility: "private" },
      choices: chat.host.session.choices,
      events: events.toSpliced(
        events.findIndex(({ type }) => type === "attachment"),
        1,
      ),
      messages: 2,
      onLostMessage() {},
      async copyPluginStores() {},
    });
    expect(await contentsOf(await machine.open({ id }))).to.eql(["kept"]);
  });

  it("stay with a message that was still queued on the branch that lost", async () => {
    const [remote, first, second] = [new FakeRemote(), new Machine(), new Machine()];
    second.plugins = { described };
    const here = await first.open();
    await here.push(remote);
    const there = await second.pull(await here.link());
    await here.say("first");
    await here.push();
    const release = remote.stall();
    there.host.inbox.pause();
    const given = { text: "look", attachments: attached({ queued: "9 9 6" }) };
    await there.host.inbox.submit("input", given, { cwd: second.cwd, flags: {}, attended: true });
    release();
    await there.pull();
    there.host.inbox.paused = false;
    await there.client.start({ summaries: "needed" });
    await until(async () => (await there.texts()).some((text) => text.startsWith("look")));
    expect(await there.texts()).to.include("first");
    expect(await contentsOf(there)).to.eql(["queued"]);
  });
});
