// Reads what stands at the start of every request: the tools, the system prompt and the instructions.
import { type Preamble, systemPromptWith } from "../memory/context.ts";
import type { Instructions } from "../session/events.ts";
import type { ToolSpec } from "../session/model.ts";
import type { Session } from "../session/session.ts";
import type { Mode } from "../session/settings.ts";
import { sha256 } from "../util/text.ts";
import { offeredTools } from "./approval.ts";
import { instructionFiles, systemSections } from "./briefing.ts";
import { settingsOf } from "./chat-settings.ts";
import { describeTools } from "./permission.ts";
import { SYSTEM_PROMPT } from "./prompt.ts";
import type { Launch, Runtime } from "./runtime.ts";

/** What a context is built on. A change to any of it within a turn starts a new one. */
export interface Basis extends Instructions {
  mode: Mode;
  tools: ToolSpec[];
}

export class BasisReader {
  private sections: string[] = [];
  private last: { key: string; basis: Basis } | undefined;

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {}

  /** Like `read`, but first asks plugins what they add to the system prompt. */
  async readAnew(): Promise<Basis> {
    this.sections = await systemSections(this.host, this.launch, this.signal);
    return this.read();
  }

  /** Cleaned as the journal would, so that the model sees exactly what is recorded. The same object until it changes. */
  async read(): Promise<Basis> {
    const { host, launch } = this;
    const files = await instructionFiles(host, launch, this.signal);
    const { mode } = settingsOf(host, launch);
    const listed = offeredTools(host, launch).filter(({ isDeferred }) => !isDeferred);
    const offered = describeTools(listed, mode, host.config).filter(({ permission }) => permission !== "off");
    const tools = offered.map(({ name, description, input }) => ({ name, description, input }));
    const sections = this.sections.length > 0 ? this.sections : undefined;
    const key = JSON.stringify([mode, tools, files, sections]);
    if (this.last?.key !== key) {
      const instructions = host.session.cleanBody("instructions", { files, sections });
      this.last = { key, basis: { mode, ...host.session.cleanBody("prompt", { tools }), ...instructions } };
    }
    return this.last.basis;
  }
}

export function preambleOf({ tools, ...instructions }: Basis): Preamble {
  return { system: systemPromptWith(SYSTEM_PROMPT, instructions), tools };
}

/** Journals the prompt and the instructions if they changed, and returns their events. */
export function recordBasis(
  session: Session,
  { tools, files, sections }: Basis,
): { prompt: number; instructions?: number } {
  const promptDigest = sha256(JSON.stringify([SYSTEM_PROMPT, tools]));
  if (session.state.prompt?.digest !== promptDigest) {
    session.append("prompt", { digest: promptDigest, system: SYSTEM_PROMPT, tools });
  }
  const digest = sha256(JSON.stringify([...files, ...(sections ?? [])]));
  if ((session.state.instructions?.digest ?? sha256("[]")) !== digest) {
    session.append("instructions", { digest, files, sections });
  }
  return { prompt: session.state.prompt!.seq, instructions: session.state.instructions?.seq };
}
