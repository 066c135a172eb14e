// Makes a session that arrived with its writer key the project's chat. A key does not show whose chat it is, so the user
// is asked before its standing rules hold here.
import { mainChatOf, plural, shortId } from "../../core/index.ts";
import { describeRules } from "../../plugins/lib/rules.ts";
import { rulesHeldBy } from "../services/switch-chat.ts";
import type { Invocation } from "./invocation.ts";
import { confirm, tell } from "./output.ts";

/** Returns whether it is now the project's chat. `isOwnUnasked` is the answer where there is no terminal to ask on. */
export async function adoptChat(invocation: Invocation, session: string, isOwnUnasked: boolean): Promise<boolean> {
  const main = mainChatOf(invocation.home, invocation.project);
  const mayAsk = main !== session && !invocation.flags.yes && (process.stdin.isTTY || !isOwnUnasked);
  const { rules } = mayAsk ? await rulesHeldBy(invocation, session) : { rules: [] };
  if (rules.length > 0) {
    tell(`This chat has ${plural(rules.length, "standing rule")}:\n${describeRules(rules)}`);
    const question = "Is it your own chat, whose rules should hold in this project?";
    if (!process.stdin.isTTY || !(await confirm(question))) {
      tell(
        `Its rules do not hold here. If it is your own, \`annal use ${shortId(session)}\` makes it this project's chat.`,
      );
      return false;
    }
  }
  await invocation.makeCurrent(session);
  return true;
}
