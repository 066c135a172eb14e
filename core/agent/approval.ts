// Decides whether a call may run, by mode, override, guard, rule, reviewer or user. No text can give consent.
import { toDetail } from "../api/detail.ts";
import type { CheckedCall, PluginContext, Tool, ToolContext } from "../api/plugin.ts";
import type { Answer, Detail, Question } from "../api/types.ts";
import { type Review, REVIEWER_PREFIX } from "../journal/review.ts";
import type { Bodies } from "../session/events.ts";
import type { PendingCall } from "../session/fold.ts";
import { abortable, withController } from "../util/abort.ts";
import { messageOf } from "../util/errors.ts";
import { settingsOf } from "./chat-settings.ts";
import { permissionOf, permissionOfCall } from "./permission.ts";
import { blame, type Registered } from "./registry.ts";
import { reviewCall } from "./review.ts";
import { onRulesChange, RememberedRules, rulesFor } from "./rules.ts";
import type { Launch, Runtime } from "./runtime.ts";

/** The tools that this session can call, each with its description here. The model's list has none that is deferred. */
export function offeredTools(host: Runtime, launch: Launch): (Registered<Tool> & { isDeferred: boolean })[] {
  const contexts = new Map<string, PluginContext>();
  const contextOf = (plugin: string): PluginContext =>
    contexts.get(plugin) ?? contexts.set(plugin, host.contextFor(plugin, launch, host.signal)).get(plugin)!;
  return host.registry.all("tool").flatMap(({ plugin, item }) => {
    try {
      const description = item.describe ? item.describe(contextOf(plugin)) : item.description;
      if (typeof description !== "string") return [];
      return [{ plugin, item: { ...item, description }, isDeferred: item.deferred?.(contextOf(plugin)) === true }];
    } catch (error) {
      host.warnOnce(blame(plugin, `tool ${item.name}`, error).message);
      return [];
    }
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

interface Objection {
  by: string;
  blocks: boolean;
  reason: string;
  scope?: string;
}

const BY_RULE: Verdict = { verdict: "allow", by: "rule" };

/** A guard may write `{ block: isBad && "why" }`, so false is no objection. An empty reason is one. */
const isObjection = (reason: unknown): boolean => (reason ?? false) !== false;

/** Approves the calls of one turn. */
export class Approvals {
  private readonly allowedForTurn = new Set<string>();
  private readonly allowedScopes: Objection[] = [];

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {}

  /** Returns what to tell the model if the call may not run. Journals each decision unless the mode allowed it. */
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

  /** Why the call would not simply run. It asks nobody, and journals nothing. */
  async foresee(proposal: Proposal): Promise<Pick<Objection, "blocks" | "reason"> | undefined> {
    const { call, tool } = proposal;
    const { mode } = settingsOf(this.host, this.launch);
    const { permission, override } = await permissionOfCall(tool, mode, this.host, (other) =>
      this.overlaps(other, call),
    );
    const by = override ? "Your configuration" : `The ${mode} mode`;
    if (permission === "off") return { blocks: true, reason: `${by} does not allow ${call.name}.` };
    const objection = await this.objectionTo(proposal);
    return (
      objection ?? (permission === "asks" ? { blocks: false, reason: `${by} asks before ${call.name}.` } : undefined)
    );
  }

  private async decide(proposal: Proposal): Promise<Verdict | undefined> {
    const { config } = this.host;
    const { mode } = settingsOf(this.host, this.launch);
    const { call, phase, tool } = proposal;
    const { permission, override } = await permissionOfCall(tool, mode, this.host, (other) =>
      this.overlaps(other, call),
    );
    if (permission === "off" && phase !== "approved") {
      const isOwn = permissionOf(tool, mode, config).permission === "off";
      const denied = isOwn ? call.name : `${override}, and this call does the same`;
      return override
        ? { verdict: "deny", by: `override:${override}`, reason: `the user's configuration denies ${denied}.` }
        : { verdict: "deny", by: "mode", reason: `${mode} mode does not allow ${call.name}.` };
    }

    const objection = await this.objectionTo(proposal);
    if (objection?.blocks) return { verdict: "deny", by: objection.by, reason: objection.reason };
    if (phase === "approved") return undefined;
    if (objection) {
      const verdict = await this.askUser(proposal, objection.reason);
      if (verdict.verdict === "allow-turn") this.allowedScopes.push(objection);
      return verdict;
    }
    if (permission === "runs" && phase !== "asked") {
      return override ? { verdict: "allow", by: `override:${override}` } : undefined;
    }

    const cover = await this.coverOf(proposal);
    if (phase === "asked") return this.askUser(proposal, undefined, cover === true ? undefined : cover);
    if (cover === true) return BY_RULE;
    if (this.allowedForTurn.has(call.name)) return { verdict: "allow", by: "turn" };
    // Whoever sets a tool to `ask` wants to be asked in person.
    const reviewer = mode === "review" && !override && !this.launch.outsider && config.reviewer;
    if (reviewer) return this.askReviewer(proposal, reviewer, cover);
    return this.askUser(proposal, undefined, cover);
  }

  private async overlaps({ plugin, item: tool }: Registered<Tool>, call: CheckedCall): Promise<boolean> {
    if (!tool.overlaps) return false;
    try {
      const context = this.host.contextFor(plugin, this.launch, this.signal);
      return await abortable(Promise.resolve(tool.overlaps(structuredClone(call), context)), this.signal);
    } catch (error) {
      throw this.host.registry.blameUnlessBuiltIn(plugin, `tool ${tool.name}`, error);
    }
  }

  /** True if the owner's rules cover the call. Otherwise the rules that would, if the tool offers any. */
  private async coverOf({ call, plugin, tool, context }: Proposal): Promise<true | string[]> {
    if (!tool.cover) return [];
    let rules: string[] | undefined;
    try {
      const name = tool.partOf ?? tool.name;
      rules = rulesFor(this.host, this.launch.cwd, name);
      const configured = new Map(Object.entries(this.host.config.permissions.rules)).get(name);
      const remembered = rules.filter((rule) => !configured?.includes(rule));
      const covering = tool.cover(structuredClone(call.input), rules, { ...context, remembered });
      const cover = await abortable(Promise.resolve(covering), this.signal);
      if (cover === true && rules.length > 0) return true;
      return Array.isArray(cover) ? cover.map(String) : [];
    } catch (error) {
      this.signal.throwIfAborted();
      this.host.warnOnce(
        messageOf(rules ? this.host.registry.blameUnlessBuiltIn(plugin, `tool ${tool.name}`, error) : error),
      );
      return [];
    }
  }

  /** A block from any guard outweighs a question from another. */
  private async objectionTo(proposal: Proposal): Promise<Objection | undefined> {
    const { registry } = this.host;
    const entryFiles = registry.describePlugins().flatMap(({ path }) => path ?? []);
    const pluginFiles = [...entryFiles, ...this.host.configuration().trustedFiles];
    const preview = (): Promise<Detail> => this.previewOf(proposal);
    let question;
    for (const { plugin, item: guard } of registry.all("guard")) {
      const by = `guard:${guard.name}`;
      try {
        const allowedScopes = this.allowedScopes.flatMap((each) => (each.by === by && each.scope) || []);
        const context = {
          ...this.host.contextFor(plugin, this.launch, this.signal),
          pluginFiles,
          preview,
          allowedScopes,
        };
        const checked = Promise.resolve(guard.check(structuredClone(proposal.call), context));
        const found = await abortable(checked, this.signal);
        const { block, ask, scope } = (found ?? {}) as { block?: unknown; ask?: unknown; scope?: string };
        if (isObjection(block)) return { by, blocks: true, reason: String(block) };
        if (isObjection(ask)) question ??= { by, blocks: false, reason: String(ask), scope };
      } catch (error) {
        this.signal.throwIfAborted();
        return { by, blocks: true, reason: blame(plugin, `guard ${guard.name}`, error).message };
      }
    }
    return question;
  }

  private async askReviewer(proposal: Proposal, by: string, rules: string[]): Promise<Verdict | undefined> {
    let review: Review;
    try {
      review = await reviewCall(this.host, this.launch, by, proposal, this.signal);
    } catch (error) {
      this.signal.throwIfAborted();
      return this.askUser(proposal, messageOf(error), rules);
    }
    if (settingsOf(this.host, this.launch).mode !== "review") return this.decide(proposal);
    const { approve, reason } = review;
    if (!approve)
      return { ...(await this.askUser(proposal, `The reviewer hands it to you: ${reason}`, rules)), review };
    this.host.live.notice("info", `The reviewer ${by} approved ${proposal.call.name}: ${reason}`);
    return { verdict: "allow", by: REVIEWER_PREFIX + by, reason, review };
  }

  private async previewOf({ call, plugin, tool, context }: Proposal): Promise<Detail> {
    try {
      const detail = await abortable(
        Promise.resolve(tool.preview?.(structuredClone(call.input), context)),
        this.signal,
      );
      return toDetail(detail ?? JSON.stringify(call.input, null, 2));
    } catch (error) {
      throw this.host.registry.blameUnlessBuiltIn(plugin, `tool ${tool.name}`, error);
    }
  }

  /** `rules` are those that "always" would add. Without them, no rule answers the question. */
  private async askUser(proposal: Proposal, reason: string | undefined, rules?: string[]): Promise<Verdict> {
    const { session } = this.host;
    const { id, call, tool } = proposal;
    const detail = await this.previewOf(proposal);
    if (this.host.live.canAsk(this.launch)) {
      const { seq } = session.append("approval.requested", { call: id, reason });
      await session.durable();
      const title = `Allow ${call.name}?${reason ? ` ${reason}` : ""}`;
      const choices = ["yes", "turn", "no", ...(rules?.length ? ["always"] : [])];
      const answer = await this.answerTo(
        { id: String(seq), kind: "approval", title, detail, choices, rules },
        proposal,
      );
      if (answer === "covered") return BY_RULE;
      const { choice, text } = answer ?? {};
      if (choice === "no") return { verdict: "deny", by: "user", reason: text || undefined };
      if (choice === "always") return this.remember(tool.partOf ?? tool.name, rules!);
      if (choice) return { verdict: choice === "turn" ? "allow-turn" : "allow", by: "user" };
    }
    const why = reason ? `(${reason})` : "(use the chat, or --mode auto)";
    return { verdict: "deny", by: "nobody", reason: `it needs approval, and nobody is there to ask ${why}.` };
  }

  /** Asks the question. A rule added meanwhile, as by another question, closes it if the rule covers the call. */
  private answerTo(question: Question, proposal: Proposal): Promise<Answer | "covered" | undefined> {
    return withController(this.signal, async (open) => {
      const closeIfCovered = (cover: true | string[]): unknown => cover === true && open.abort();
      const lookAgain = (): void => void this.coverOf(proposal).then(closeIfCovered, () => {});
      if (question.rules) onRulesChange.add(lookAgain);
      try {
        return await this.host.live.ask(question, this.launch, open.signal);
      } catch (error) {
        if (this.signal.aborted || !open.signal.aborted) throw error;
        return "covered";
      } finally {
        onRulesChange.delete(lookAgain);
      }
    });
  }

  private async remember(tool: string, rules: string[]): Promise<Verdict> {
    try {
      await new RememberedRules(this.host.home, this.launch.cwd).change(tool, (held) => [...held, ...rules]);
      this.host.live.notice("info", `Remembered for this project; \`annal config forget ${tool} RULE\` takes it back.`);
      return { verdict: "allow-always", by: "user", rules };
    } catch (error) {
      this.host.live.notice("warning", `Only this call is allowed, as the rule was not saved: ${messageOf(error)}`);
      return { verdict: "allow", by: "user" };
    }
  }
}
