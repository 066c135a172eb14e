// `annal sync push log:///mnt/drive/annal.log` keeps packs as the lines of one file.
import { createHash } from "node:crypto";
import { appendFile, open } from "node:fs/promises";
import type { Plugin } from "annal/plugin";

const sha256 = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex");

const logTransport: Plugin = (annal) => {
  annal.transport({
    name: "log",
    schemes: ["log"],
    address: (secret) => sha256(secret),
    open({ url, address }) {
      const path = decodeURIComponent(new URL(url).pathname);
      const linesOfSession = new RegExp(`^${address} \\S+ \\S+ \\S+ ?(.*)$`, "gm");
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
        async remove(packs) {
          // Lines are blanked where they stand, since another machine may be appending.
          const file = await open(path, "r+");
          try {
            for (const { 0: line, 1: base64 = "", index } of (await file.readFile("latin1")).matchAll(linesOfSession)) {
              const digest = sha256(Buffer.from(base64, "base64"));
              if (packs.some((pack) => pack.digest === digest)) await file.write(" ".repeat(line.length), index);
            }
            await file.sync();
          } finally {
            await file.close();
          }
          return true;
        },
        close() {},
      };
    },
  });
};

export default logTransport;
