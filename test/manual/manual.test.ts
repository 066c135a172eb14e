import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "chai";
import { marked } from "marked";
import { ROOT } from "../support/cli.ts";
import { filesBelow } from "../support/scratch.ts";
import { PAGES } from "./pages.ts";
import { REFERENCES, regenerated } from "./references.ts";

/** The formatter aligns a table's columns, and the generator does not. */
const unaligned = (text: string) => text.replace(/ +/g, " ").replace(/-{3,}/g, "---");

function tokensOf(path: string, ...types: string[]) {
  const found: any[] = [];
  void marked.walkTokens(marked.lexer(PAGES.get(path) ?? ""), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** As GitHub derives them from the headings. */
const anchorsOf = (path: string) =>
  tokensOf(path, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

function linksOf(path: string) {
  return tokensOf(path, "link", "image")
    .filter(({ href }) => !/^\w+:/.test(href))
    .map(({ href }) => {
      const [file, anchor] = href.split("#");
      return { from: path, target: file ? join(dirname(path), file) : path, anchor };
    });
}

describe("the manual", () => {
  it("has each generated table as the code gives it; `npm run docs` writes them", () => {
    for (const [path, text] of PAGES) expect(unaligned(text), path).to.equal(unaligned(regenerated(text)));
    const all = [...PAGES.values()].join("");
    expect(Object.keys(REFERENCES).filter((name) => !all.includes(`<!-- generated: ${name} -->`))).to.deep.equal([]);
  });

  it("links only to files and headings that exist", () => {
    const links = [...PAGES.keys()].flatMap(linksOf);
    const broken = links.filter(
      ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
    );
    expect(links).to.not.be.empty;
    expect(broken).to.deep.equal([]);
  });

  it("lists every page in its contents", () => {
    const listed = ["README.md", "docs/README.md", ...linksOf("docs/README.md").map(({ target }) => target)];
    expect([...PAGES.keys()].filter((path) => !listed.includes(path))).to.deep.equal([]);
  });

  it("names only source files that exist", () => {
    const named = [...PAGES.keys()]
      .flatMap((path) => tokensOf(path, "codespan"))
      .map(({ text }) => text)
      .filter((text) => /^(bin|core|docs|plugins|test|tui)\/[\w./-]*$/.test(text));
    expect(named.filter((path) => !existsSync(join(ROOT, path)))).to.deep.equal([]);
  });

  it("has every page that a message or a comment in the source names", () => {
    const sources = ["bin", "core", "plugins", "tui"].flatMap((folder) => filesBelow(join(ROOT, folder)));
    const named = sources.flatMap((path) => readFileSync(path, "utf8").match(/(?<![\w/])docs\/[\w/-]+\.md/g) ?? []);
    expect(named.filter((path) => !PAGES.has(path))).to.deep.equal([]);
  });
});
