import type { Plugin } from "annal/plugin";

const acp: Plugin = (annal) => {
  annal.bridge({
    name: "acp",
    description: "Serve an editor over the Agent Client Protocol, on standard input and output",
    flags: { "--separate": "Give each new thread a session of its own, in place of the project's chat" },
    example: ["annal acp --mode approve", "The command to give an editor; docs/use/editors.md has Zed's settings"],
    protocol: true,
    run: async (args, context) => (await import("./server.ts")).serve(args, context),
  });
};

export default acp;
