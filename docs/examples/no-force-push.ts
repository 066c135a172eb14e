// A guard. It can block a call or force a question, and never allow one.
import type { Plugin } from "annal/plugin";

const noForcePush: Plugin = (annal) => {
  annal.guard({
    name: "no-force-push",
    check({ input: { command } }) {
      if (typeof command !== "string" || !/\bgit\b.*\bpush\b/.test(command)) return undefined;
      if (/\s(-f|--force)\b/.test(command)) return { block: "This project is never force-pushed." };
      return { ask: "It pushes." };
    },
  });
};

export default noForcePush;
