// `annal remember` and `annal forget`, which work on the project's main chat, whichever session is the current one.
import { AnnalError, ensureMainChat, mainChatOf } from "../../../core/index.ts";
import { NO_RULES } from "../../../plugins/commands/rules.ts";
import { builtIn } from "./local.ts";

export const remember = builtIn("remember", async (shared, { flags = {} }, invocation) => {
  if (flags.imported) return shared();
  const { home, project } = invocation;
  const id =
    [flags.words ?? [], flags.afterDashes ?? []].flat().length > 0
      ? await ensureMainChat(home, project)
      : mainChatOf(home, project);
  return id ? shared({ client: await invocation.open(id) }) : NO_RULES;
});

export const forget = builtIn("forget", async (shared, _, invocation) => {
  const id = mainChatOf(invocation.home, invocation.project);
  if (!id) throw new AnnalError("not-found", NO_RULES.text);
  return shared({ client: await invocation.open(id) });
});
