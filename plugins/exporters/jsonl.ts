// Exports the messages as JSON lines.
import { paged, type Plugin } from "annal/plugin";

const jsonl: Plugin = (annal) => {
  annal.exporter({
    name: "jsonl",
    description: "the messages, as {id, kind, text, date} a line",
    endings: [".jsonl", ".ndjson"],
    async *export(client, { from, to }) {
      for await (const page of paged(client.messages, from, to + 1)) {
        yield page
          .map(({ id, kind, text, date, erased }) => `${JSON.stringify({ id, kind, text, date, erased })}\n`)
          .join("");
      }
    },
  });
};

export default jsonl;
