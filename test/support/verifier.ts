// Verifies exported events by the rules in docs/internals/journal.md, with none of Annal's code.
import { createHash, createPublicKey, verify } from "node:crypto";
import { expect } from "chai";

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

function sorted(value: any): string {
  if (Array.isArray(value)) return `[${value.map(sorted).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.keys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${sorted(value[key])}`)
    .join(",")}}`;
}

/** Returns the hash of the last event. */
export function verifyIndependently(events: any[]) {
  const x = Buffer.from(events[0].session, "hex").toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  const entries = events.flatMap(({ type, body }) => (type === "erasure" ? body.events : []));
  const standIns = new Map(entries.map(({ seq, digest }) => [seq, digest]));
  let head: string | null = null;
  for (const [at, { v, session, seq, prev, time, type, digest, salt, body, sig, erased = false }] of events.entries()) {
    expect({ v, seq, prev, erased, digest: standIns.get(at) ?? digest }).to.deep.equal({
      v: 1,
      seq: at,
      prev: head,
      erased: standIns.has(at),
      digest: sha256(salt + sorted(body)),
    });
    head = sha256(JSON.stringify(["annal", v, session, seq, prev, time, type, digest]));
    expect(verify(null, Buffer.from(head, "hex"), key, Buffer.from(sig, "hex"))).to.equal(true);
  }
  return head;
}
