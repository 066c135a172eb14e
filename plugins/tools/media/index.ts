// Pictures and PDFs. The libraries that read them load only in a worker, when one is attached.
import type { Plugin } from "annal/plugin";
import { isMediaName } from "../../lib/media.ts";

const media: Plugin = (annal) => {
  annal.converter({
    name: "media",
    convert: async (file, context) => (await import("./convert.ts")).convert(file, context),
  });
  annal.mention({
    name: "media",
    expand: async (word, context) =>
      isMediaName(word) ? (await import("./mention.ts")).expand(word, context) : undefined,
  });
};

export default media;
