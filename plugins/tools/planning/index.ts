// A plan that the user can watch, and questions that they answer with one key.
import type { Plugin } from "annal/plugin";
import { answerCommand, askTool } from "./ask.ts";
import { briefOnPlan, planCommand, planTool, progressQuery } from "./plan.ts";
import { rewindPlan } from "./record.ts";

const planning: Plugin = (annal) => {
  annal.tool(planTool);
  annal.tool(askTool);
  annal.on("context", briefOnPlan);
  annal.on("event", ({ body }, context) => rewindPlan((body as { to: number }).to, context), ["plugin:files:rewind"]);
  annal.query(progressQuery);
  annal.command(planCommand);
  annal.command(answerCommand);
};

export default planning;
