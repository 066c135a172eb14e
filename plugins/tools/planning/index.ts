// A plan that the user can watch, and questions that they answer with one key.
import type { Plugin } from "annal/plugin";
import { answerCommand, askTool } from "./ask.ts";
import { briefOnPlan, planCommand, planTool, progressQuery } from "./plan.ts";
import { rewindPlan } from "./record.ts";

const planning: Plugin = (annal) => {
  annal.tool(planTool);
  annal.tool(askTool);
  annal.on("context", briefOnPlan);
  annal.on("event", (event, context) => {
    const { type, body } = event as { type: string; body: unknown };
    return type === "plugin:files:rewind" ? rewindPlan((body as { to: number }).to, context) : undefined;
  });
  annal.query(progressQuery);
  annal.command(planCommand);
  annal.command(answerCommand);
};

export default planning;
