// Normalises what a plugin wants shown.
import { AnnalError } from "../util/errors.ts";
import { isObject } from "../util/json.ts";
import type { Detail, PaneAction, PaneDetail } from "./types.ts";

export function toDetail(given: string | Detail): Detail {
  if (typeof given === "string") return { text: given, format: "text" };
  if (typeof given?.text !== "string") throw new AnnalError("plugin", "What is shown is a text, or {text, format}.");
  return { text: given.text, format: given.format ?? "text" };
}

function isAction(action: PaneAction): boolean {
  const { key, label, command, prompt = "", confirm = "" } = { ...action };
  return [key, label, command, prompt, confirm].every((each) => typeof each === "string") && key.length === 1;
}

export function toPaneDetail(given: string | PaneDetail): PaneDetail {
  const { actions, renew } = (isObject(given) ? given : {}) as Partial<PaneDetail>;
  if (actions && !(Array.isArray(actions) && actions.every(isAction))) {
    throw new AnnalError("plugin", "A pane's action needs a key of one character, a label and a command.");
  }
  if (renew && typeof renew.query !== "string") throw new AnnalError("plugin", "A pane's renew needs a query's name.");
  return { ...toDetail(given), ...(actions && { actions }), ...(renew && { renew }) };
}
