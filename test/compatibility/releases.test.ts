// What each release stored must open whole. These fixtures never change: mend the code, or add a migration.
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { Annal, ROOT } from "../support/cli.ts";
import { openSession } from "../support/travel.ts";
import { contentOf, PASSWORD, RELEASES } from "./release.ts";
import { slowIt } from "../support/size.ts";

const read = (...path: string[]) => readFileSync(join(...path), "utf8");

const eventsOf = (release: string) =>
  readdirSync(join(RELEASES, release))
    .filter((name) => name.endsWith(".events"))
    .flatMap((name) => read(RELEASES, release, name).trimEnd().split("\n"))
    .map((line) => JSON.parse(line));

for (const release of readdirSync(RELEASES)) {
  describe(`what release ${release} stored`, () => {
    const folder = join(RELEASES, release);
    const { session, link, contents } = JSON.parse(read(folder, "expected.json"));
    const chat = contents.find((content: any) => content.session === session);

    function withHome() {
      const annal = new Annal();
      cpSync(join(folder, "home"), annal.home, { recursive: true });
      return annal;
    }

    slowIt("opens as a home, with every session whole, and goes on", async () => {
      const annal = withHome();
      expect(await annal.json("list")).to.have.length(contents.length);
      for (const content of contents) {
        await annal.ok("verify", "--session", content.session, "--head", content.head);
        expect(await contentOf(annal, content.session)).to.deep.include(content);
      }
      const [hit] = await annal.json("recall", '"greeting is edited"', "--session", session);
      expect(hit.snippet).to.equal("The greeting is edited.");
      expect(await annal.ok("config")).to.include("anthropic/claude-opus-5-6");
      expect(await annal.ok("auth")).to.match(/^openrouter .*stored key/m);

      await annal.ok("run", "list", "--model", "demo", "--session", session);
      await annal.ok("verify", "--session", session);
    });

    it("still shows what the model saw in each request", async () => {
      const { home } = withHome();
      const requests = eventsOf(release).filter(({ type }) => type === "request");
      for (const id of new Set(requests.map((event) => event.session))) {
        const { client } = await openSession(home, id, { summaries: false });
        for (const { seq, body } of requests.filter((event) => event.session === id)) {
          expect(await client.request({ seq }), `request ${seq}`).to.include({ digest: body.digest });
        }
      }
    });

    slowIt("is repaired from its mirror alone", async () => {
      const annal = withHome();
      rmSync(join(annal.home, "sessions", session, "journal"), { recursive: true });
      await annal.ok("repair", "--session", session);
      expect(await annal.json("verify", "--session", session)).to.include({ head: chat.head });
    });

    const arrivals = {
      "a bundle": ["import", join(folder, "chat.bundle")],
      "an events file": ["import", join(folder, "chat.events")],
      "a link to a folder": ["sync", "pull", link, "--from", "./remote"],
    };
    for (const [what, command] of Object.entries(arrivals)) {
      (what === "an events file" ? it : slowIt)(`arrives whole from ${what}`, async () => {
        const annal = new Annal({}, { ANNAL_PASSWORD: PASSWORD });
        cpSync(join(folder, "remote"), join(annal.cwd, "remote"), { recursive: true });
        await annal.ok(...command);
        expect(await contentOf(annal, session)).to.deep.include(chat);
      });
    }
  });
}

it("the releases' journals hold every type of event that the manual lists", () => {
  const table = /^## Event types$(.*?)^## /ms.exec(read(ROOT, "docs", "internals", "journal.md"))![1]!;
  const listed = Array.from(table.matchAll(/^\| `([\w.:-]+)`/gm), ([, type]) => type);
  const stored = readdirSync(RELEASES)
    .flatMap(eventsOf)
    .map(({ type }) => type.replace(/^plugin:.*/, "plugin:NAME:TYPE"));
  expect([...new Set(stored)]).to.have.members(listed);
});
