import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import type { Subject, WireRequest } from "../../bin/services/conformance/index.ts";
import { AnthropicServer, call, calls } from "../support/anthropic-server.ts";
import { findChromium, launchChromium, NO_CHROMIUM } from "../support/browser.ts";
import { Annal } from "../support/cli.ts";
import { TestEditor } from "../support/editor.ts";
import { clipboardWith, faultOfFiles, filesIn, noise, pdf, png, VENDOR_LIMITS } from "../support/media.ts";
import { TestRelay } from "../support/relay.ts";
import { afterTest, filesBelow, scratch } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";
import { ctrl, TestTerminal } from "../support/terminal.ts";
import { compatibleSubject, openRouterSubject } from "../support/wires/chat-completions.ts";
import { json, loopback } from "../support/wires/loopback.ts";
import { ollamaSubject, shown } from "../support/wires/ollama.ts";
import { openaiSubject } from "../support/wires/openai.ts";

const SHOT = png(320, 200, (x, y) => ((x + y) % 40 < 20 ? 0x2060c0ff : 0xffffffff));
const REPORT = pdf([["The total is 4711."]]);
const FILES = { "shot.png": SHOT, "wide.png": png(8100, 100, noise(3)), "report.pdf": REPORT };
const base64 = (bytes: Buffer) => bytes.toString("base64");

async function withAnthropic(files: Record<string, Uint8Array | string> = FILES) {
  const server = await AnthropicServer.start();
  const env = { ANTHROPIC_API_KEY: server.key, ANTHROPIC_BASE_URL: server.url, ANNAL_COMPACTOR: "extractive" };
  const agentRequests = () => server.requests.filter(({ from }) => from === "agent");
  return { server, annal: new Annal(files, env), lastFiles: () => filesIn(agentRequests().at(-1)!.body) };
}

describe("pictures and PDFs", () => {
  it("go from the clipboard and a dropped path to the model, and show in the export in a browser", async function () {
    const { server, annal, lastFiles } = await withAnthropic({});
    const desktop = scratch({ "my report.pdf": REPORT, "cut.png": SHOT.subarray(0, 80) });
    const env = { DISPLAY: "made-up", PATH: `${clipboardWith(SHOT)}:${annal.env.PATH}` };
    const terminal = await TestTerminal.open(annal.with(env));
    server.will("The stripes are blue.");
    terminal.type("What is wrong in ", ctrl("v"));
    await terminal.shows(/\[pasted-[\d-]+\.png\]/);
    terminal.paste(`${desktop}/my\\ report.pdf `);
    terminal.send("?");
    await terminal.shows("The stripes are blue.", /\[Picture: pasted-[\d-]+\.png, 320x200\]/, "1 page]");
    expect(lastFiles().map(({ data }) => data)).to.have.members([base64(SHOT), base64(REPORT)]);

    terminal.paste(pathToFileURL(join(desktop, "cut.png")).href);
    terminal.send("and this?");
    await terminal.shows(/is\s+damaged/, /› @\S+cut\.png and this\?/);
    terminal.type(ctrl("c"));
    await terminal.quit();
    expect(server.refused).to.eql([]);
    for (const file of filesBelow(annal.home)) {
      const stored = readFileSync(file);
      expect(stored.includes(SHOT.subarray(40, 80)) || stored.includes(base64(SHOT).slice(60, 100)), file).to.equal(
        false,
      );
    }

    const exported = join(scratch(), "chat.html");
    await annal.ok("export", "--output", exported);
    const chromium = findChromium();
    if (!chromium) return (console.warn(NO_CHROMIUM), this.skip());
    const browser = await launchChromium(chromium);
    afterTest(() => browser.close());
    const page = await browser.newPage();
    await page.goto(pathToFileURL(exported).href);
    const picture = page.locator("#m0 img");
    await picture.scrollIntoViewIfNeeded();
    expect(await picture.evaluate((image: any) => image.decode().then(() => image.naturalWidth))).to.equal(320);
    await page.locator("#m0 summary").click();
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save the PDF").click()]);
    expect(readFileSync(await download.path())).to.eql(REPORT);
  });

  const vendors: [string, Subject, string, (url: string) => Record<string, string>, boolean][] = [
    [
      "OpenAI",
      openaiSubject,
      "/v1/responses",
      (url) => ({ OPENAI_API_KEY: "made-up-key", OPENAI_BASE_URL: `${url}/v1` }),
      true,
    ],
    [
      "OpenRouter",
      openRouterSubject,
      "/v1/chat/completions",
      (url) => ({ OPENROUTER_API_KEY: "made-up-key", OPENROUTER_BASE_URL: `${url}/v1` }),
      true,
    ],
    [
      "a compatible server",
      compatibleSubject,
      "/v1/chat/completions",
      (url) => ({ OPENAI_BASE_URL: `${url}/v1` }),
      false,
    ],
    ["Ollama", ollamaSubject, "/api/chat", (url) => ({ OLLAMA_HOST: url }), false],
  ];

  const replying =
    (subject: Subject, text: string[], reads: string[] = []) =>
    (request: WireRequest) => {
      const fault = faultOfFiles(
        request.body,
        subject === openaiSubject ? VENDOR_LIMITS.openai : VENDOR_LIMITS.anthropic,
      );
      if (fault) return subject.serve({ kind: "error", status: 400, message: fault }, request);
      const made = reads.map((path, at) => ({ id: `call_${at}`, name: "read", arguments: JSON.stringify({ path }) }));
      const usage = { input: 3000, output: 9, cacheRead: 0, cacheWrite: 0 };
      const scene = { thinking: [], signature: "", text, calls: made, usage, ending: "end" as const, message: "" };
      return subject.serve({ kind: "reply", ...scene }, request);
    };

  for (const [vendor, subject, path, envOf, takesPdf] of vendors) {
    it(`reach ${vendor} through its SDK, from a mention and from read`, async () => {
      const server = await loopback({
        [path]: [replying(subject, [], ["wide.png", "report.pdf"]), replying(subject, ["Seen."])],
        "/api/show": [shown({ capabilities: ["completion", "tools", "vision"] })],
      });
      const annal = new Annal(FILES, { ...envOf(server.url), ANNAL_COMPACTOR: "extractive" });
      const { stdout, stderr } = await annal.run("run", "--model", subject.model, "What is in @shot.png?");
      expect(stdout).to.equal("Seen.\n");
      expect(stderr).not.to.include("too few tokens");
      const [first, second, ...more] = server.to(path);
      expect(more).to.eql([]);
      expect(filesIn(first!.body).map(({ data }) => data)).to.eql([base64(SHOT)]);
      expect(filesIn(second!.body)).to.have.length(takesPdf ? 3 : 2);
      expect(second!.text).to.include(takesPdf ? base64(REPORT) : "The total is 4711.");
    });
  }

  it("are left out, and the model is told, when a server answers that it cannot see", async () => {
    const blind = json({ error: { message: "image input is not supported - hint: provide the mmproj" } }, 500);
    const server = await loopback({
      "/v1/chat/completions": [blind, replying(compatibleSubject, ["I cannot see it."])],
    });
    const annal = new Annal(FILES, { OPENAI_BASE_URL: `${server.url}/v1`, ANNAL_COMPACTOR: "extractive" });
    expect(await annal.ok("run", "--model", "compatible/toy", "@shot.png")).to.equal("I cannot see it.\n");
    const retried = server.to("/v1/chat/completions")[1]!;
    expect(filesIn(retried.body)).to.eql([]);
    expect(retried.text).to.include("The provider did not take shot.png");
  });

  it("come from an editor, and from read through Anthropic's SDK", async () => {
    const { server, annal, lastFiles } = await withAnthropic();
    const editor = await TestEditor.start(annal);
    server.will(calls(call("read", { path: "wide.png" }), call("read", { path: "report.pdf" })), "Seen.");
    await editor.prompt(await editor.open(), [
      { type: "image", mimeType: "image/png", data: base64(png(9, 9)) },
      { type: "resource", resource: { uri: "file:///elsewhere/spec.pdf", blob: base64(pdf([["A spec."]])) } },
      { type: "resource_link", name: "shot.png", uri: pathToFileURL(join(annal.cwd, "shot.png")).href },
    ]);
    expect(editor.text()).to.include("Seen.");
    expect(server.refused).to.eql([]);
    const types = lastFiles().map(({ type }) => type.split("/")[1]);
    expect(types).to.eql(["png", "pdf", "png", "png", "pdf"]);
  });

  it("of the main chat come back in a side session", async () => {
    const { server, annal, lastFiles } = await withAnthropic();
    server.will("Noted.", call("zoom", { chat: "main", id: 0, n: 1 }), "Seen.");
    await annal.ok("run", "--continue", "Keep @shot.png and @report.pdf");
    await annal.ok("run", "Look at them again.");
    expect(lastFiles().map(({ data }) => data)).to.eql([base64(SHOT), base64(REPORT)]);
  });

  slowIt("come back after 5,000 more messages, with one recall and one zoom", async () => {
    const filler = Array.from({ length: 5000 }, (_, id) => {
      const text = `Step ${id} of the work on the parser went as planned.`;
      return JSON.stringify({ id, kind: id % 2 ? "talk" : "user", text, date: "2026-01-01T00:00:00Z" });
    });
    const { server, annal, lastFiles } = await withAnthropic({
      "checkout-bug.png": SHOT,
      "more.jsonl": filler.join("\n"),
    });
    server.will("The button is cut off.");
    await annal.ok("run", "--continue", "See @checkout-bug.png");
    await annal.ok("import", "more.jsonl", "--yes");
    server.will(
      ({ body }) => (expect(filesIn(body)).to.eql([]), call("recall", { query: "checkout-bug.png" })),
      ({ results }) => call("zoom", { id: Number(/^(\d+) user.*\n.*checkout-bug/m.exec(results[0]!)![1]), n: 1 }),
      "There it is.",
    );
    expect(await annal.ok("run", "--continue", "Look at that old screenshot again.")).to.equal("There it is.\n");
    expect((await annal.json("status")).messages).to.be.above(5000);
    expect(lastFiles()).to.eql([{ type: "image/png", data: base64(SHOT) }]);
    expect((await annal.exported("events")).filter(({ type }) => type === "attachment")).to.have.length(1);
  });

  slowIt("travel whole through a relay, a folder, a backup and a fork", async () => {
    const large = png(480, 480, noise(7));
    const relay = await TestRelay.start();
    const env = { ANNAL_PASSWORD: "a made-up password" };
    const annal = Annal.withDemo({ "large.png": large }, env);
    await annal.ok("run", "--continue", "See @large.png");
    async function expectPictureIn(copy: Annal, ...flags: string[]) {
      const page = await copy.ok("export", "--format", "html", ...flags);
      expect(page.includes(`data:image/png;base64,${base64(large)}`)).to.equal(true);
    }
    for (const remote of [relay.url, scratch({ "in-use": "" })]) {
      const other = new Annal();
      await annal.ok("sync", "push", remote, "--yes");
      expect((await other.pipe(await annal.ok("sync", "link", "--write"), "sync", "pull")).status).to.equal(0);
      await expectPictureIn(other);
      await annal.ok("sync", "forget", remote);
    }
    const [file, restored] = [join(scratch(), "chat.annal"), new Annal({}, env)];
    await annal.ok("backup", file);
    await restored.ok("import", file);
    await expectPictureIn(restored, "--session", (await restored.json("fork")).session);
  });
});
