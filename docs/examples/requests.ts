// An exporter: `annal export --format requests` lists what the user asked for, one request a line.
import type { Plugin } from "annal/plugin";

const requests: Plugin = (annal) => {
  annal.exporter({
    name: "requests",
    description: "The user's messages, with their days",
    async *export(client, { from, to }) {
      for (let next = from; next <= to;) {
        const page = await client.messages({ from: next, limit: Math.min(500, to - next + 1) });
        for (const { kind, date, text } of page) {
          if (kind === "user") yield `${date.slice(0, 10)} ${text.replace(/\s+/g, " ")}\n`;
        }
        next += page.length;
      }
    },
  });
};

export default requests;
