// A provider for a made-up server that answers POST /reply with one JSON event a line.
import type { Plugin, Provider, Reply } from "annal/plugin";

type AcmeEvent = Partial<Pick<Reply, "text" | "calls" | "stop" | "usage">> & { error?: string };

async function* eventsOf(response: Response): AsyncGenerator<AcmeEvent> {
  let held = "";
  for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
    const lines = (held + text).split("\n");
    held = lines.pop()!;
    yield* lines.map((line) => JSON.parse(line) as AcmeEvent);
  }
}

const respond: Provider["respond"] = async ({ model, system, tools, entries }, stream, { endpoint, key }) => {
  const response = await stream.fetch(`${endpoint}/reply`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify({ model, system, tools, entries }),
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });

  let text = "";
  const calls: Reply["calls"] = [];
  for await (const event of eventsOf(response)) {
    if (event.error) throw Object.assign(new Error(event.error), { status: 500 });
    if (event.text) stream.text(event.text);
    text += event.text ?? "";
    calls.push(...(event.calls ?? []));
    if (event.stop) return { text, calls, stop: event.stop, usage: event.usage };
  }
  throw Object.assign(new Error("Acme's reply ended before it was complete; try again."), { fault: "passing" });
};

const acme: Plugin = (annal) => {
  annal.provider({
    name: "acme",
    title: "Acme",
    access: { keyVariables: ["ACME_API_KEY"], endpointVariable: "ACME_BASE_URL" },
    describe: () => ({ window: 128_000, price: { input: 1, output: 4 } }),
    respond,
  });
};

export default acme;
