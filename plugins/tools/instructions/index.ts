// Instruction files: AGENTS.md, CLAUDE.md and the like, of the user and of the project.
import type { Plugin } from "annal/plugin";
import { problemTeller } from "../../lib/prompt-files.ts";
import { nestedInstructions, Touched } from "./nested.ts";
import { readInstructions } from "./standing.ts";

const instructions: Plugin = (annal) => {
  const tell = problemTeller();
  const touchedBySession = new Map<string, Touched>();

  annal.on("instructions", async (context) => {
    const { files, problems } = await readInstructions(context);
    tell(context, problems);
    return files;
  });
  annal.on("step", async (context) => {
    const { session, turn } = context;
    if (turn === undefined) return undefined;
    if (touchedBySession.get(session)?.turn !== turn) touchedBySession.set(session, new Touched(turn));
    const touched = touchedBySession.get(session)!;
    touched.catchUp(context);
    if (touched.paths.size === 0) return undefined;
    const { advice, problems } = await nestedInstructions(context, touched.paths);
    tell(context, problems);
    return advice;
  });
  annal.on("close", ({ session }) => void touchedBySession.delete(session));
};

export default instructions;
