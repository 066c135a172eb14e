// Runs the conformance suite on acme.ts: npx tsx --test acme.test.ts
// First link Annal into node_modules, as docs/writing-a-provider.md shows.
import { it } from "node:test";
import { conformance, type Scene, type WireResponse } from "annal/conformance";
import type { Entry } from "annal/plugin";
import acme from "./acme.ts";

function serve(scene: Scene): WireResponse {
  if (scene.kind === "error") return { status: scene.status, chunks: [scene.message] };
  if (scene.kind === "overflow") return { status: 413, chunks: ["Too long."] };
  const events: object[] = [...scene.text.map((text) => ({ text })), { calls: scene.calls }];
  if (scene.ending === "error") events.push({ error: scene.message });
  else if (scene.ending !== "none") events.push({ stop: scene.ending, usage: scene.usage });
  return { chunks: events.map((event) => `${JSON.stringify(event)}\n`) };
}

const cases = conformance({
  plugin: acme,
  model: "acme/small",
  serve,
  resultsIn: ({ body }) =>
    (body.entries as Entry[]).flatMap((entry) => (entry.role === "tool" ? { id: entry.callId, text: entry.text } : [])),
  lacks: { reasoning: "Acme's models do not think aloud" },
});

for (const { name, run } of cases) void it(name, run);
