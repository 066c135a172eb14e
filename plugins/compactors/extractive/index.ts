// The extractive compactor, which writes summaries with no model by selecting from the source's own words.
import type { Plugin } from "annal/plugin";
import { itemsOf } from "./halves.ts";
import { leafOf } from "./leaf.ts";
import { merge } from "./merge.ts";

const extractive: Plugin = (annal) => {
  annal.compactor({
    name: "extractive",
    free: true,
    write({ source, era, limit, lookupTools }) {
      if ("message" in source) return leafOf(source.message, limit, lookupTools);
      const [left, right] = source.halves.map((half) => itemsOf(half, era === "mixed"));
      return merge(left!, right!, limit);
    },
  });
};

export default extractive;
