// Keeps what the user has agreed to for a while, and asks them about work that is already running.
import type { Consent } from "../api/plugin-context.ts";
import type { Answer, Detail } from "../api/types.ts";
import { remember, rulesFor } from "./rules.ts";
import type { Launch, Runtime } from "./runtime.ts";

/** Each is kept with this process's home, or with the signal of the one turn that it holds for. */
const accepted = new WeakMap<object, { root: string; tool: string; rule?: string }[]>();

/** It is journaled as a plugin's question, since an approval would mark the running call as not yet started. */
export async function askWhileRunning(
  { session, live }: Runtime,
  launch: Launch,
  signal: AbortSignal,
  { plugin, title, detail, rules }: { plugin: string; title: string; detail: Detail; rules: string[] },
): Promise<Answer | undefined> {
  if (!live.canAsk(launch) || signal.aborted) return undefined;
  const choices = ["yes", "turn", "no", ...(rules.length > 0 ? ["always"] : [])];
  const { seq } = session.append("question", { plugin, title, choices });
  await session.durable();
  const shown = { ...detail, text: session.clean(detail.text) };
  const question = { id: String(seq), kind: "approval" as const, title, detail: shown, choices, rules };
  const answer = await live.ask(question, launch, signal).catch(() => undefined);
  session.append("answer", { question: seq, choice: answer?.choice ?? null, text: answer?.text });
  await session.durable();
  return answer;
}

/** The consents that hold in one turn. A chat shares them with its children. */
export class Consents {
  private readonly root: string;

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {
    this.root = launch.root ?? host.session.id;
  }

  /** What the owner has allowed for their own work is not an outsider's to use. */
  rulesOf(tool: string): string[] {
    const { host, launch, signal } = this;
    const held = [signal, ...(launch.outsider ? [] : [host.home])].flatMap((holder) => this.heldBy(holder, tool));
    return [...(launch.outsider ? [] : rulesFor(host, launch.cwd, tool)), ...held.flatMap(({ rule }) => rule ?? [])];
  }

  isAllowedForTurn(tool: string, { isOrdinary }: Consent): boolean {
    return isOrdinary === true && this.heldBy(this.signal, tool).some(({ rule }) => rule === undefined);
  }

  accept(tool: string, { rule, isOrdinary }: Consent, isForTurn: boolean): void {
    const holder = isForTurn || this.launch.outsider ? this.signal : this.host.home;
    const add = (entry: { rule?: string }): unknown =>
      accepted.set(holder, [...(accepted.get(holder) ?? []), { root: this.root, tool, ...entry }]);
    if (rule !== undefined) add({ rule });
    if (isForTurn && isOrdinary) add({});
  }

  async request(plugin: string, tool: string, consent: Consent, detail: Detail): Promise<boolean> {
    const { host, launch, signal } = this;
    if (this.isAllowedForTurn(tool, consent)) return true;
    const rules = consent.rule && !launch.outsider ? [consent.rule] : [];
    const answer = await askWhileRunning(host, launch, signal, { plugin, title: consent.ask, detail, rules });
    signal.throwIfAborted();
    if (!answer || answer.choice === "no") return false;
    if (answer.choice === "always") await remember(host, launch.cwd, tool, rules);
    else this.accept(tool, consent, answer.choice === "turn");
    return true;
  }

  private heldBy(holder: object, tool: string): { rule?: string }[] {
    return (accepted.get(holder) ?? []).filter((each) => each.root === this.root && each.tool === tool);
  }
}
