import { readdirSync } from "node:fs";
import { expect } from "chai";
import { npubEncode } from "nostr-tools/nip19";
import {
  addressOf,
  chainOf,
  collect,
  expectPacks,
  INSTALLATION,
  openRemote,
  putAll,
} from "../plugins/sync/nostr-remote.ts";
import { Annal } from "../support/cli.ts";
import { until } from "../support/scratch.ts";
import { slowIt } from "../support/size.ts";

async function serve(annal: Annal, ...flags: string[]) {
  const relay = annal.start("relay", "--port", "0", ...flags);
  const url = await until(
    () => /^ws:\S+(?=\n)/.exec(relay.output.stdout)?.[0],
    () => `a URL: ${relay.output.stderr}`,
  );
  return { ...relay, url };
}

describe("annal relay", () => {
  it("shows in the help, with its flags", async () => {
    const annal = new Annal();
    expect(await annal.ok("--help")).to.match(/annal relay +Run a Nostr relay/);
    expect(readdirSync(annal.home)).to.deep.equal([]);
    expect(await annal.ok("help", "relay"))
      .to.contain("--allow KEY")
      .and.contain("--port N");
  });

  slowIt("listens on loopback, keeps what it confirmed through a kill, and stops when told", async () => {
    const annal = new Annal();
    const key = await addressOf(INSTALLATION);
    const first = await serve(annal, "--allow", npubEncode(key));
    expect(first.url).to.match(/^ws:\/\/127\.0\.0\.1:\d+$/);
    await putAll(await openRemote(first.url), chainOf(20, 5, 40_000));
    first.child.kill("SIGKILL");
    await first.finished;

    const second = await serve(annal, `--allow=${"a".repeat(64)}, ${key.toUpperCase()}`);
    expectPacks(await collect((await openRemote(second.url)).read(0)), chainOf(20, 5, 40_000));
    second.child.kill("SIGINT");
    expect((await second.finished).status).to.equal(130);
  });

  slowIt("serves its own home, and a second one once the key that the refusal names is allowed", async () => {
    const [a, b] = [new Annal(), new Annal()];
    const first = await serve(a);
    await a.ok("run", "--continue", "--model", "demo", "hello");
    await a.ok("sync", "push", first.url);
    const link = (await a.ok("sync", "link", "--write")).trim();
    const key = (await b.ok("relay", "--key")).trim();
    const refused = await b.run("sync", "pull", link);
    expect(refused.status).to.equal(1);
    expect(refused.stderr).to.contain(`--allow ${key}`);

    first.child.kill();
    await first.finished;
    await serve(a, "--allow", key, "--port", new URL(first.url).port);
    await b.ok("sync", "pull", link);
    expect((await b.json("status")).head).to.equal((await a.json("status")).head);
  });

  it("refuses wrong flags, and repeats no key", async () => {
    const annal = new Annal();
    const wrong = [["--allow", "nsec1secret"], ["--port", "70000"], ["--host", "localhost:80"], ["--loud"]];
    for (const { status, stderr } of await Promise.all(wrong.map((flags) => annal.run("relay", ...flags)))) {
      expect(status).to.equal(2);
      expect(stderr).to.contain("annal relay --help").and.not.contain("nsec1secret");
    }
  });
});
