import { paged, type Plugin } from "../../core/index.ts";

const events: Plugin = (annal) => {
  annal.exporter({
    name: "events",
    description: "the signed journal, one event a line",
    async *export(client) {
      const { events: count } = await client.status();
      for await (const page of paged(client.events, 0, count)) {
        yield page.map((event) => `${JSON.stringify(event)}\n`).join("");
      }
    },
  });
};

export default events;
