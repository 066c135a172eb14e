// Registers the importers of chat formats.
import type { Plugin } from "annal/plugin";
import { chatgpt } from "./chatgpt.ts";
import { claudeAi } from "./claude-ai.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { jsonl } from "./jsonl.ts";
import { optchat } from "./optchat.ts";
import { pi } from "./pi.ts";

const chats: Plugin = (annal) => {
  // The last is tried first. Tool arguments can look like any format, so formats with a header come last.
  for (const importer of [jsonl, chatgpt, claudeAi, claudeCode, codex, pi, optchat]) annal.importer(importer);
};

export default chats;
