// Pictures and PDFs. The libraries that read them load only in a worker, when one is attached.
import type { Plugin } from "annal/plugin";

const media: Plugin = (annal) => {
  annal.converter({
    name: "media",
    convert: async (file, context) => (await import("./convert.ts")).convert(file, context),
  });
};

export default media;
