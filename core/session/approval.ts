// Who decides whether a call runs. Consent comes from here alone, never from any text.
import { messageOf } from "../errors.ts";
import type { CheckedCall, Effect, Tool, ToolContext } from "../plugin/api.ts";
import { blame, type Registered } from "../plugin/registry.ts";
import { abortable } from "../world.ts";
import type { Detail, ToolInfo } from "./client.ts";
import type { Bodies } from "./events.ts";
import type { PendingCall } from "./fold.ts";
import type { Host } from "./host.ts";
import { type Launch, settingsOf } from "./runtime.ts";
import type { Mode } from "./settings.ts";

const PERMISSIONS: Record<Mode, Record<Effect, ToolInfo["permission"]>> = {
  chat: { read: "off", edit: "off", execute: "off", delegate: "off" },
  plan: { read: "runs", edit: "off", execute: "off", delegate: "runs" },
  review: { read: "runs", edit: "runs", execute: "asks", delegate: "asks" },
  approve: { read: "runs", edit: "asks", execute: "asks", delegate: "asks" },
  auto: { read: "runs", edit: "runs", execute: "runs", delegate: "runs" },
};

export const effectOf = (tool: Tool): Effect => tool.effect ?? "execute";

export function permissionOf(tool: Tool, mode: Mode): ToolInfo["permission"] {
  return tool.chat && effectOf(tool) === "read" ? "runs" : PERMISSIONS[mode][effectOf(tool)];
}

/** Those that do not hide in this session, each with its description here. */
export function offeredTools(host: Host, launch: Launch): Registered<Tool>[] {
  return host.registry.all("tool").flatMap(({ plugin, item }) => {
    try {
      const description = item.describe
        ? item.describe(host.contextFor(plugin, launch, host.signal))
        : item.description;
      return typeof description === "string" ? [{ plugin, item: { ...item, description } }] : [];
    } catch (error) {
      host.warnOnce(blame(plugin, `tool ${item.name}`, error).message);
      return [];
    }
  });
}

export function describeTools(tools: Registered<Tool>[], mode: Mode): ToolInfo[] {
  return tools.map(({ plugin, item: tool }) => {
    const { name, description, input } = tool;
    return { name, description, input, plugin, effect: effectOf(tool), permission: permissionOf(tool, mode) };
  });
}

export interface Proposal {
  id: number;
  call: CheckedCall;
  plugin: string;
  tool: Tool;
  context: ToolContext;
  /** `approved`: the user's own call, or one to run again after a crash. `asked`: its question was never answered. */
  phase: PendingCall["phase"];
}

type Verdict = Omit<Bodies["approval"], "call">;

/** One for each turn. */
export class Approvals {
  private readonly allowedForTurn = new Set<string>();

  constructor(
    private readonly host: Host,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {}

  /** Returns what to tell the model if the call may not run. Every decision but the mode's own yes is journaled. */
  async refusalOf(proposal: Proposal): Promise<string | undefined> {
    const verdict = await this.decide(proposal);
    if (!verdict) return undefined;
    this.host.session.append("approval", { call: proposal.id, ...verdict });
    if (verdict.verdict === "allow-turn") this.allowedForTurn.add(proposal.call.name);
    if (verdict.verdict !== "deny") return undefined;
    if (verdict.by === "user") return `The user refused this call${verdict.reason ? `: ${verdict.reason}` : "."}`;
    this.host.live.notice("warning", `The ${proposal.call.name} call was refused: ${verdict.reason}`);
    return `This call was refused and did not run: ${verdict.reason}`;
  }

  private async decide(proposal: Proposal): Promise<Verdict | undefined> {
    const { mode } = settingsOf(this.host, this.launch);
    const { name } = proposal.call;
    const permission = permissionOf(proposal.tool, mode);
    if (permission === "off" && proposal.phase !== "approved")
      return { verdict: "deny", by: "mode", reason: `${mode} mode does not allow ${name}.` };

    const objection = await this.objectionTo(proposal.call);
    if (objection?.blocks) return { verdict: "deny", by: objection.by, reason: objection.reason };
    if (proposal.phase === "approved") return undefined;
    if (objection) return this.askUser(proposal, objection.reason);
    if (proposal.phase === "asked") return this.askUser(proposal, undefined);
    if (permission === "runs") return undefined;
    if (this.allowedForTurn.has(name)) return { verdict: "allow", by: "turn" };

    const review = mode === "review" ? await this.review(proposal.call) : undefined;
    if (review?.approve === true) return { verdict: "allow", by: review.by, reason: review.reason };
    return this.askUser(proposal, review?.reason);
  }

  /** A block from any guard outweighs a question from another. */
  private async objectionTo(call: CheckedCall): Promise<{ by: string; blocks: boolean; reason: string } | undefined> {
    let question;
    for (const { plugin, item: guard } of this.host.registry.all("guard")) {
      const by = `guard:${guard.name}`;
      try {
        const context = this.host.contextFor(plugin, this.launch, this.signal);
        const found = await abortable(Promise.resolve(guard.check(structuredClone(call), context)), this.signal);
        const { block, ask } = (found ?? {}) as { block?: string; ask?: string };
        if (block !== undefined) return { by, blocks: true, reason: String(block) };
        if (ask !== undefined) question ??= { by, blocks: false, reason: String(ask) };
      } catch (error) {
        this.signal.throwIfAborted();
        return { by, blocks: true, reason: blame(plugin, `guard ${guard.name}`, error).message };
      }
    }
    return question;
  }

  private async review(call: CheckedCall): Promise<{ by: string; approve: boolean; reason: string } | undefined> {
    const name = this.host.config.reviewer;
    if (name === undefined) return undefined;
    const by = `reviewer:${name}`;
    try {
      const reviewer = this.host.registry.find("reviewer", name);
      if (!reviewer) throw new Error("no plugin provides it.");
      const context = this.host.contextFor(reviewer.plugin, this.launch, this.signal);
      const review = Promise.resolve(reviewer.item.review(structuredClone(call), context));
      return { ...(await abortable(review, this.signal)), by };
    } catch (error) {
      this.signal.throwIfAborted();
      return { by, approve: false, reason: `The reviewer ${name} failed: ${messageOf(error)}` };
    }
  }

  private async previewOf({ call, plugin, tool, context }: Proposal): Promise<Detail> {
    try {
      const detail = await abortable(
        Promise.resolve(tool.preview?.(structuredClone(call.input), context)),
        this.signal,
      );
      return typeof detail?.text === "string" ? detail : { text: JSON.stringify(call.input, null, 2), format: "text" };
    } catch (error) {
      throw this.host.registry.blameUnlessBuiltIn(plugin, `tool ${tool.name}`, error);
    }
  }

  private async askUser(proposal: Proposal, reason: string | undefined): Promise<Verdict> {
    const { session, live } = this.host;
    const { id, call } = proposal;
    const detail = await this.previewOf(proposal);
    if (this.launch.attended) {
      const { seq } = session.append("approval.requested", { call: id, reason });
      await session.durable();
      const title = `Allow ${call.name}?${reason ? ` ${reason}` : ""}`;
      const question = { id: String(seq), kind: "approval" as const, title, detail, choices: ["yes", "turn", "no"] };
      const answer = await live.ask(question, this.launch, this.signal);
      if (answer?.choice === "no") return { verdict: "deny", by: "user", reason: answer.text || undefined };
      if (answer) return { verdict: answer.choice === "turn" ? "allow-turn" : "allow", by: "user" };
    }
    const why = reason ? `(${reason})` : "(use the chat, or --mode auto)";
    return { verdict: "deny", by: "nobody", reason: `it needs approval, and nobody is there to ask ${why}.` };
  }
}
