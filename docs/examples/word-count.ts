import type { Plugin } from "annal/plugin";

const wordCount: Plugin = (annal) => {
  annal.tool<{ text: string }>({
    name: "word_count",
    description: "Count the words in a text.",
    input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    effect: "read",
    run: ({ text }) => String(text.split(/\s+/).filter(Boolean).length),
  });
};

export default wordCount;
