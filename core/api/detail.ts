// Normalises what a plugin wants shown.
import { AnnalError } from "../util/errors.ts";
import type { Detail } from "./types.ts";

export function toDetail(given: string | Detail): Detail {
  if (typeof given === "string") return { text: given, format: "text" };
  if (typeof given?.text !== "string") throw new AnnalError("plugin", "What is shown is a text, or {text, format}.");
  return { text: given.text, format: given.format ?? "text" };
}
