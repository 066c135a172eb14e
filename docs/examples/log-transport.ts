// `annal sync push log:///mnt/drive/annal.log` keeps packs as the lines of one file.
import { createHash } from "node:crypto";
import { appendFile, open } from "node:fs/promises";
import type { Plugin } from "annal/plugin";

const logTransport: Plugin = (annal) => {
  annal.transport({
    name: "log",
    schemes: ["log"],
    address: (secret) => createHash("sha256").update(secret).digest("hex"),
    open({ url, address }) {
      const path = decodeURIComponent(new URL(url).pathname);
      let lastPut = Promise.resolve();
      return {
        packBytes: 100_000,
        put({ first, count, head, bytes }) {
          // The newline comes first, to end a line that a crash has cut.
          const line = `\n${address} ${first} ${count} ${head} ${Buffer.from(bytes).toString("base64")}`;
          lastPut = lastPut.then(() => appendFile(path, line, { flush: true }));
          return lastPut;
        },
        async *read(from) {
          const file = await open(path, "a+", 0o600);
          try {
            for await (const line of file.readLines({ start: 0 })) {
              const [owner, first, count, head = "", base64 = ""] = line.split(" ");
              if (owner !== address || Number(first) + Number(count) <= from) continue;
              yield { first: Number(first), count: Number(count), head, bytes: Buffer.from(base64, "base64") };
            }
          } finally {
            await file.close();
          }
        },
        close() {},
      };
    },
  });
};

export default logTransport;
