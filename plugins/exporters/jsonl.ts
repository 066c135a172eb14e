import { paged, type Plugin } from "../../core/index.ts";

const jsonl: Plugin = (annal) => {
  annal.exporter({
    name: "jsonl",
    description: "the messages, as {id, kind, text, date} a line",
    async *export(client) {
      const { messages: count } = await client.status();
      for await (const page of paged(client.messages, 0, count)) {
        yield page.map(({ id, kind, text, date }) => `${JSON.stringify({ id, kind, text, date })}\n`).join("");
      }
    },
  });
};

export default jsonl;
