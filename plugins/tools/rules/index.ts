// Standing rules: what the user said should last, word for word in every context of the project.
import { AnnalError, type Plugin } from "annal/plugin";
import { historyOf, idsIn, joinHistory, ruleIn, saveRulesAgain, sourceIn } from "./events.ts";
import { changeProjectRules, projectRules } from "./project.ts";
import { sectionOf } from "./prompt.ts";
import { consentGuard, forgetTool, rememberTool } from "./tools.ts";

const rules: Plugin = (annal) => {
  annal.on("system", async (context) => {
    const live = await projectRules(context);
    return live?.length ? sectionOf(live) : undefined;
  });

  annal.on("erase", saveRulesAgain);

  annal.tool(rememberTool);
  annal.tool(forgetTool);
  annal.guard(consentGuard);

  annal.query({ name: "rules", run: (_, context) => projectRules(context) });
  annal.mutation({
    name: "rules",
    run({ text, source, ends }, context) {
      // Otherwise a file could have the agent run `annal remember`, which asks nothing.
      if (process.env.ANNAL_AGENT) {
        const ways = "the agent has the tools remember and forget, and the user has /remember and /forget";
        throw new AnnalError("usage", `A command that runs inside a chat cannot change the standing rules; ${ways}.`);
      }
      const change = { text: typeof text === "string" ? text : undefined, source: sourceIn(source), ends: idsIn(ends) };
      return changeProjectRules(context, change);
    },
  });

  // These two are about the session's own events. They carry the rules over when the main chat changes.
  annal.query({ name: "rule-history", run: (_, context) => historyOf(context) });
  annal.mutation({
    name: "rule-history",
    run({ rules: given, ended }, context) {
      const valid = (Array.isArray(given) ? given : []).flatMap((each) => ruleIn(each) ?? []);
      return joinHistory(context, { rules: valid, ended: idsIn(ended) });
    },
  });

  annal.query({
    name: "rule-like",
    run: async ({ from }, context) => (await import("./likely.ts")).findRuleLike(context, Number(from) || 0),
  });
};

export default rules;
