import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { hashOf, verifyEventsFile } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { rejection } from "../../support/drive.ts";
import { scratch } from "../../support/scratch.ts";

const sample = readFileSync(new URL("../../fixtures/envelope.jsonl", import.meta.url), "utf8");
const [first, second, third] = sample.trim().split("\n") as [string, string, string];
const head = hashOf(JSON.parse(third));

const verifyBytes = (content: string | Buffer, knownHead?: string) =>
  verifyEventsFile(join(scratch({ events: content }), "events"), knownHead);
const verify = (lines: string[], knownHead?: string) => verifyBytes(lines.join("\n"), knownHead);
const changed = (line: string, fields: object) => JSON.stringify({ ...JSON.parse(line), ...fields });

describe("verifying an events file", () => {
  it("accepts the sample, with a byte order mark, CRLF and blank lines too", async () => {
    const verified = { session: JSON.parse(first).session, events: 3, head };
    expect(await verifyBytes(sample, head)).to.deep.equal(verified);
    expect(await verifyBytes(`\ufeff${sample.replaceAll("\n", "\r\n\r\n")}`)).to.deep.equal(verified);
  });

  const faults: Record<string, [string[], RegExp]> = {
    "a changed body": [[first, second.replace("at 3", "at 4"), third], /event 1 \(line 2\): its body was changed/],
    "a changed time": [[first, changed(second, { time: "2020-01-01T00:00:00Z" })], /event 1 .*signature/],
    "a missing line": [[first, third], /event 1 .*missing or out of order/],
    "a missing start": [[second, third], /event 0 .*missing/],
    "reordered lines": [[first, third, second], /event 1 .*event 2 stands in its place/],
    "a repeated line": [[first, second, second], /event 2 .*event 1 stands in its place/],
    "a line cut short": [[first, second, third.slice(0, 99)], /event 2 \(line 3\): it is not JSON/],
    "a missing body": [[first, changed(second, { body: undefined })], /event 1 .*"body"/],
    "a lone surrogate": [[first, changed(second, { body: { text: "\ud800" } })], /event 1 .*body was changed/],
    "an unsigned field": [[changed(first, { note: "hi" })], /event 0 .*"note"/],
    "a line that is no object": [[first, "null"], /event 1 .*not a JSON object/],
    "an empty file": [[], /no events/],
  };
  for (const [name, [lines, message]] of Object.entries(faults)) {
    it(`names ${name}`, async () => {
      const error = await rejection(verify(lines));
      expect(error.code).to.equal("unverified");
      expect(error.message).to.match(message);
    });
  }

  it("names a line of another session, and bytes that are not UTF-8", async () => {
    const chat = await openChat();
    await chat.say("hello");
    const foreign = JSON.stringify((await chat.events())[1]);
    expect((await rejection(verify([first, foreign]))).message).to.match(/event 1 .*another session/);
    const latin = Buffer.from(`${first}\n\xe9\n`, "latin1");
    expect((await rejection(verifyBytes(latin))).message).to.match(/event 1: Line 2 .* not UTF-8/);
  });

  it("finds a cut end only by a head known from elsewhere", async () => {
    expect(await verify([first, second])).to.include({ events: 2 });
    expect((await rejection(verify([first, second], head))).message).to.contain("ends after event 1");
    expect(await verify([first, second, third], hashOf(JSON.parse(second)))).to.include({ head });
  });
});
