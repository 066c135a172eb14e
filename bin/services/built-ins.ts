import type { Plugin } from "../../core/index.ts";
import acp from "../../plugins/bridges/acp/index.ts";
import buzz from "../../plugins/bridges/buzz/index.ts";
import commands from "../../plugins/commands/index.ts";
import extractive from "../../plugins/compactors/extractive/index.ts";
import model from "../../plugins/compactors/model/index.ts";
import exportDocuments from "../../plugins/exporters/documents/index.ts";
import exportEvents from "../../plugins/exporters/events.ts";
import exportJsonl from "../../plugins/exporters/jsonl.ts";
import importChats from "../../plugins/importers/chats/index.ts";
import importText from "../../plugins/importers/text.ts";
import anthropic from "../../plugins/providers/anthropic/index.ts";
import chatCompletions from "../../plugins/providers/chat-completions/index.ts";
import demo from "../../plugins/providers/demo.ts";
import ollama from "../../plugins/providers/ollama/index.ts";
import openai from "../../plugins/providers/openai/index.ts";
import folder from "../../plugins/sync/folder/index.ts";
import nostr from "../../plugins/sync/nostr/index.ts";
import blame from "../../plugins/tools/blame/index.ts";
import delegate from "../../plugins/tools/delegate.ts";
import environment from "../../plugins/tools/environment/index.ts";
import protectedFiles from "../../plugins/tools/files/guard.ts";
import files from "../../plugins/tools/files/index.ts";
import hooks from "../../plugins/tools/hooks/index.ts";
import instructions from "../../plugins/tools/instructions/index.ts";
import longOutput from "../../plugins/tools/long-output.ts";
import loopGuard from "../../plugins/tools/loop-guard.ts";
import mcp from "../../plugins/tools/mcp/index.ts";
import media from "../../plugins/tools/media/index.ts";
import memory from "../../plugins/tools/memory.ts";
import planning from "../../plugins/tools/planning/index.ts";
import reviewer from "../../plugins/tools/reviewer.ts";
import recall from "../../plugins/tools/recall/index.ts";
import rules from "../../plugins/tools/rules/index.ts";
import sandbox from "../../plugins/tools/sandbox/index.ts";
import shell from "../../plugins/tools/shell/index.ts";
import skills from "../../plugins/tools/skills/index.ts";
import web from "../../plugins/tools/web/index.ts";
import worktrees from "../../plugins/tools/worktrees/index.ts";
import { HOOKS_PLUGIN, WORKTREES_PLUGIN } from "./config/layers.ts";
import { RULES_PLUGIN } from "../../plugins/lib/rules.ts";

/**
 * In this order, a provider with a credential is chosen and the tools are shown to the model. Those that came after
 * release 0.1 begin with `annal.`, so that no plugin of a user's takes their place by chance.
 */
export const BUILT_INS: Record<string, Plugin<never>> = {
  anthropic,
  openai,
  "chat-completions": chatCompletions,
  ollama,
  demo,
  files,
  "annal.media": media,
  shell,
  "annal.sandbox": sandbox,
  "annal.long-output": longOutput,
  "annal.web": web,
  memory,
  recall,
  "annal.blame": blame,
  [RULES_PLUGIN]: rules,
  planning,
  delegate,
  "annal.instructions": instructions,
  skills,
  "annal.environment": environment,
  [WORKTREES_PLUGIN]: worktrees,
  mcp,
  "loop-guard": loopGuard,
  "protected-files": protectedFiles,
  [HOOKS_PLUGIN]: hooks,
  reviewer,
  "model-compactor": model,
  "extractive-compactor": extractive,
  "export-documents": exportDocuments,
  "export-events": exportEvents,
  "export-jsonl": exportJsonl,
  "import-chats": importChats,
  "import-text": importText,
  folder,
  nostr,
  "annal.commands": commands,
  acp,
  buzz,
};
