import { join } from "node:path";
import { expect } from "chai";
import { KINDS } from "../../core/index.ts";
import * as samples from "../plugins/importers/samples.ts";
import { readHistory, zipOf } from "../plugins/importers/support.ts";
import { scratch } from "../support/scratch.ts";
import { history, jsonLines } from "../support/served.ts";
import { spoilBytes, spoilJsonLines } from "./mutate.ts";
import { isTaken, type Target } from "./target.ts";

const dated = history(4).map((message) => ({ ...message, date: "2025-03-01 10:00" }));
const FILES = [samples.claudeCode(), samples.codex(), samples.oldCodex(), samples.pi(), jsonLines(dated)];
const EXPORTS = [samples.chatgpt(), JSON.stringify(JSON.parse(samples.claudeAi()))];

export const importers: Target = {
  attempts: 200,
  prepare: () => (chance) => {
    const spoil = (text: string) =>
      chance.below(3) ? spoilJsonLines(text, chance) : spoilBytes(Buffer.from(text), chance);
    const folder = samples.optchat(6);
    const name = chance.pick(Object.keys(folder));
    const files = chance.pick<() => Record<string, string | Buffer>>([
      () => ({ history: spoil(chance.pick(FILES)) }),
      () => ({ history: spoil(chance.pick([...FILES, ...EXPORTS])) }),
      () => ({ history: spoil(chance.pick(EXPORTS)) }),
      () => ({ history: spoilBytes(zipOf({ "conversations.json": chance.pick(EXPORTS) }), chance) }),
      () => ({ ...folder, [name]: spoil(folder[name]!) }),
    ])();
    async function take() {
      const { messages } = await readHistory(join(scratch(files), "history" in files ? "history" : "."), true);
      for (const { kind, text, date = "2025" } of messages) {
        expect([KINDS.includes(kind), typeof text, Number.isNaN(Date.parse(date))]).to.deep.equal([
          true,
          "string",
          false,
        ]);
      }
    }
    return isTaken(take, "input");
  },
};
