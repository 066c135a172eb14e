// Writes lines with no model, by choosing among the words that are there.
import type { Plugin } from "annal/plugin";
import { itemsOf } from "./halves.ts";
import { leafOf } from "./leaf.ts";
import { merge } from "./merge.ts";

const extractive: Plugin = (annal) => {
  annal.compactor({
    name: "extractive",
    free: true,
    write: ({ source, era, limit }) =>
      "message" in source
        ? leafOf(source.message, limit)
        : merge(itemsOf(source.halves[0], era === "mixed"), itemsOf(source.halves[1], era === "mixed"), limit),
  });
};

export default extractive;
