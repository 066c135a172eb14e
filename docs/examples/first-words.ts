// `--compactor first-words` keeps the start of each long message, and leaves merging to the extractive compactor.
import type { Plugin } from "annal/plugin";

const firstWords: Plugin = (annal) => {
  annal.compactor({
    name: "first-words",
    free: true,
    write({ source, limit }) {
      if (!("message" in source)) return undefined;
      const line = `${source.message.kind}: ${source.message.text}`;
      const { read } = new TextEncoder().encodeInto(line, new Uint8Array(limit - Buffer.byteLength("…")));
      return `${line.slice(0, read)}…`;
    },
  });
};

export default firstWords;
