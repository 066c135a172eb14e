import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { findChromium, launchChromium, NO_CHROMIUM } from "../../support/browser.ts";
import { afterTest, scratch, until } from "../../support/scratch.ts";
import { chatOf, codingChat, exported, hostileChat, hostileTexts, numbered } from "./support.ts";
import { slowIt } from "../../support/size.ts";

/** A server that only notes what it is asked for. */
async function witness() {
  const asked: { url?: string; referer?: string }[] = [];
  const server = createServer(({ url, headers: { referer } }, response) => {
    asked.push({ url, referer });
    response.writeHead(204).end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  afterTest(() => server.close().closeAllConnections());
  return { asked, origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** Waits until the element is the target, and is what one sees at its place on the screen. */
const arrives = (page: Page, id: string) =>
  until(
    () =>
      page.evaluate(`(() => {
        const target = document.querySelector("#${id}:target");
        const box = target?.getBoundingClientRect();
        return !!box && target.contains(document.elementFromPoint(box.left + 20, box.top + 10));
      })()`),
    `#${id} to be on the screen`,
  );

describe("the exported page in Chromium", () => {
  let browser: Browser | undefined;

  before(async function () {
    const path = findChromium();
    if (path) return void (browser = await launchChromium(path));
    if (process.env.ANNAL_TEST_CHROMIUM) throw new Error(NO_CHROMIUM);
    process.once("exit", () => console.log(`The browser tests of the HTML export were left out. ${NO_CHROMIUM}`));
    this.skip();
  });

  after(() => browser?.close());

  async function open(html: string, options: BrowserContextOptions = {}) {
    const page = await browser!.newPage(options);
    afterTest(() => page.close());
    const incidents: string[] = [];
    page.on("request", (request) => request.url().startsWith("file:") || incidents.push(request.url()));
    page.on("console", (message) => incidents.push(message.text()));
    await page.goto(pathToFileURL(join(scratch({ "chat.html": html }), "chat.html")).href);
    return { page, incidents };
  }

  it("keeps hostile text as text, even without its policy", async () => {
    const { origin, asked } = await witness();
    const html = await exported(await hostileChat(origin), "html");
    const unguarded = html.replace(/<meta http-equiv="Content-Security-Policy"[^>]*>/, "");
    expect(unguarded).to.not.equal(html);
    const { page, incidents } = await open(unguarded);
    await page.evaluate(`document.querySelectorAll("details").forEach((fold) => (fold.open = true))`);

    const inventory = (what: string) =>
      page.evaluate<string[]>(`[...new Set([...document.querySelectorAll("body *")].flatMap((each) => ${what}))]`);
    const tags = `a article b br code dd del details div dl dt footer h1 h2 h3 header ins main nav p pre section small span
      summary table tbody td th tr`;
    expect(tags.split(/\s+/)).to.include.members(await inventory("each.localName"));
    expect(await inventory("each.getAttributeNames()")).to.have.members(["class", "href", "id", "open", "rel"]);
    const links = await inventory(`each.getAttribute("href") ?? []`);
    expect(links.filter((href) => !href.startsWith("#") && !href.startsWith(origin))).to.deep.equal([]);
    expect(await page.locator("h2").allTextContents()).to.deep.equal(["Conversation", "View", "Tree"]);
    expect(await page.title())
      .to.include("</title></style>")
      .and.include("<U+202E>");
    expect(await page.textContent("body")).to.not.match(/[\0\x1b\r\u200f\u202e\u2066\u{e0041}]/u);

    for (const [at, text] of hostileTexts(origin).entries()) {
      if (text.includes("\u202e")) continue;
      expect(await page.textContent(`#m${6 * at} .plain`)).to.equal(text);
      expect(await page.textContent(`#m${6 * at + 3} pre`)).to.equal(text);
    }
    expect(await page.textContent("#m1 .prose")).to.equal(hostileTexts(origin)[0]);
    expect(await page.textContent("#m78 .plain")).to.include("pay <U+202E>gpj.exe<U+202C>");
    expect([incidents, asked]).to.deep.equal([[], []]);

    await page.getByRole("link", { name: "image: picture" }).first().click({ noWaitAfter: true });
    await until(() => asked.length > 0);
    expect(asked).to.deep.equal([{ url: "/picture.png", referer: undefined }]);
  });

  it("has a policy that would stop markup which got through", async () => {
    const { origin, asked } = await witness();
    const html = await exported(await chatOf([]), "html");
    const smuggled = `${hostileTexts(origin).slice(0, 2).join("")}<style>body { display: none }</style>`;
    const { page, incidents } = await open(html.replace("<main>", `<main>${smuggled}`));
    expect(incidents.join()).to.include("Content Security Policy");
    expect(await page.title()).to.not.equal("ran");
    expect(await page.isVisible("h1")).to.equal(true);
    expect(asked).to.deep.equal([]);
  });

  slowIt("leads from the root down to a message, back up, and from the view, with scripts off", async () => {
    const chat = await chatOf(numbered(600));
    const { page } = await open(await exported(chat, "html"), { javaScriptEnabled: false });
    const follow = async (link: string, id: string) => {
      await page.locator(link).click();
      await arrives(page, id);
    };
    expect(await page.locator("#conversation > details > summary b").allTextContents()).to.deep.equal([
      "0–255",
      "256–511",
      "512–599",
    ]);
    expect([await page.isVisible("#m173"), await page.isVisible("#m599")]).to.deep.equal([false, true]);
    await follow("nav >> text=Tree", "tree");
    let id = 0;
    for (let n = 512; n > 1; n /= 2) {
      const half = 173 & (n / 2) ? 1 : 0;
      const next = id + (half * n) / 2;
      await follow(`#l${id}-${n} footer a >> nth=${half}`, `l${next}-${n / 2}`);
      id = next;
    }
    await follow("#l173-1 >> text=message 173", "m173");
    expect(await page.textContent("#m173")).to.include("word173x");
    await follow("#m173 >> text=in the tree", "l173-1");
    await follow("#l173-1 >> text=↑", "l172-2");
    await follow("nav >> text=Latest", "m599");
    await follow("nav >> text=View", "view");
    const { lines } = await chat.client.view();
    await follow("#view .line b a >> nth=0", `l0-${lines[0]!.n}`);

    const [root] = await chat.client.lines({ n: 256, from: 0, limit: 1 });
    expect(await page.textContent("#l0-256 p")).to.equal(root!.text);
    expect(await page.textContent("#l0-256 header")).to.equal(
      `0+256 messages 0–255 · 1 Mar 2026 – 2 Mar 2026 · ${Buffer.byteLength(root!.text!)} B`,
    );
    expect(await page.locator("#view .line p").allTextContents()).to.deep.equal(lines.map(({ text }) => text));
  });

  slowIt("shows Markdown, code and diffs, and folds output until it is asked for", async () => {
    const chat = await codingChat();
    const { page, incidents } = await open(await exported(chat, "html"));
    const { session, head } = await chat.client.verify({});
    expect([await page.textContent("#session"), await page.textContent("#head")]).to.deep.equal([session, head]);
    expect(await page.locator("#m10 strong, #m10 th, #m10 .hljs-keyword").allInnerTexts()).to.deep.equal([
      "0",
      "const",
      "await",
      "limit",
      "attempts before",
      "attempts now",
    ]);
    expect(await page.innerText(".diff ins")).to.include("attempt = 1");

    expect([await page.isVisible("#m4"), await page.isVisible("#m9")]).to.deep.equal([false, false]);
    await page.click(".card.bad summary");
    expect(await page.innerText("#m4")).to.include("but there were 4");
    await page.goto(`${page.url()}#m9`);
    await arrives(page, "m9");
    expect(incidents).to.deep.equal([]);
  });

  slowIt("follows the system's light or dark, and fits a phone", async () => {
    const html = await exported(await codingChat([{ kind: "user", text: "x".repeat(900) }]), "html");
    const { page } = await open(html, { viewport: { width: 340, height: 700 } });
    await page.evaluate(`document.querySelectorAll("details").forEach((fold) => (fold.open = true))`);
    expect(await page.evaluate("document.documentElement.scrollWidth")).to.be.at.most(340);
    const red = async (property: string) =>
      Number(/\d+/.exec(await page.evaluate(`getComputedStyle(document.body).${property}`))![0]);
    expect((await red("backgroundColor")) - (await red("color"))).to.be.above(150);
    await page.emulateMedia({ colorScheme: "dark" });
    expect((await red("color")) - (await red("backgroundColor"))).to.be.above(150);
  });
});
