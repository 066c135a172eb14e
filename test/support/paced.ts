import { join } from "node:path";
import { Annal } from "./cli.ts";
import { writeFiles } from "./scratch.ts";

/** A provider that streams whatever the test writes to a file, until the file ends in a NUL. */
const PLUGIN = `
import { readFileSync, rmSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
export default (annal, { file }) => annal.provider({
  name: "paced",
  defaults: { agent: "model" },
  ready: () => true,
  describe: () => ({ window: 1_000_000 }),
  async respond(request, stream) {
    stream.thinking("Weighing the options");
    let sent = "";
    while (!sent.endsWith("\\0")) {
      await sleep(10, undefined, { signal: stream.signal });
      const text = existsSync(file) ? readFileSync(file, "utf8") : "";
      if (text.length <= sent.length) continue;
      stream.text(text.slice(sent.length).replace("\\0", ""));
      sent = text;
    }
    rmSync(file);
    return { text: sent.slice(0, -1), calls: [], stop: "end" };
  },
});`;

/** The built program, with a model whose reply arrives piece by piece as the test says. */
export function paced() {
  const annal = new Annal();
  const config = { pluginOptions: { paced: { file: join(annal.home, "reply") } } };
  writeFiles(annal.home, { "plugins/paced.mjs": PLUGIN, "config.json": JSON.stringify(config) });
  let reply = "";
  const stream = (text: string) => writeFiles(annal.home, { reply: (reply += text) });
  const finish = (text = "") => {
    stream(`${text}\0`);
    reply = "";
  };
  return { annal, stream, finish };
}
