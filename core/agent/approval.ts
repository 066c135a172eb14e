// Decides whether a call may run, by mode, override, guard, rule, reviewer or user. No text can give consent.
import { toDetail } from "../api/detail.ts";
import type { CheckedCall, Tool } from "../api/tool.ts";
import type { Consent, PluginContext, ToolContext } from "../api/plugin-context.ts";
import type { SandboxLimits } from "../api/sandbox.ts";
import type { Answer, Detail, Question } from "../api/types.ts";
import { type Review, REVIEWER_PREFIX } from "../journal/review.ts";
import type { Bodies } from "../session/events.ts";
import type { PendingCall } from "../session/fold.ts";
import { abortable, withController } from "../util/abort.ts";
import { messageOf } from "../util/errors.ts";
import { settingsOf } from "./chat-settings.ts";
import { Consents } from "./consents.ts";
import { type BySandbox, permissionOf, permissionOfCall } from "./permission.ts";
import { blame, type Registered } from "./registry.ts";
import { reviewCall } from "./review.ts";
import { onRulesChange, remember, rulesFor } from "./rules.ts";
import type { Launch, Runtime } from "./runtime.ts";
import {
  type CommandPlan,
  CommandPlanner,
  NO_SANDBOX,
  pluginFilesOf,
  SANDBOX_RULES,
  sandboxPermissionOf,
} from "./sandbox.ts";

/** The tools that this session can call, each with its description here. The model's list has none that is deferred. */
export function offeredTools(
  host: Runtime,
  launch: Launch,
  onlyNamed?: string,
): (Registered<Tool> & { isDeferred: boolean; bySandbox: BySandbox })[] {
  const contexts = new Map<string, PluginContext>();
  const contextOf = (plugin: string): PluginContext =>
    contexts.get(plugin) ?? contexts.set(plugin, host.contextFor(plugin, launch, host.signal)).get(plugin)!;
  return host.registry.all("tool").flatMap(({ plugin, item }) => {
    if (onlyNamed !== undefined && item.name !== onlyNamed) return [];
    try {
      const description = item.describe ? item.describe(contextOf(plugin)) : item.description;
      if (typeof description !== "string") return [];
      const isDeferred = item.deferred?.(contextOf(plugin)) === true;
      return [
        { plugin, item: { ...item, description }, isDeferred, bySandbox: sandboxPermissionOf(host, launch, item) },
      ];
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
  /** How its command is to run. The decision sets it, where a sandbox applies. */
  plan?: CommandPlan;
}

type Verdict = Omit<Bodies["approval"], "call">;

interface Objection {
  by: string;
  blocks: boolean;
  reason: string;
  scope?: string;
}

/** What a question to the user says and offers. */
interface Asking {
  reason?: string;
  /** The rules that "always" would add. Without them, no rule answers the question. */
  rules?: string[];
  exact?: true;
  /** The sandbox's grants that "always" would add instead. */
  grants?: string[];
}

/** The sessions whose user has been told why the sandbox cannot start. */
const toldOfProblem = new WeakSet<Runtime>();

const BY_RULE: Verdict = { verdict: "allow", by: "rule" };
const BY_TURN: Verdict = { verdict: "allow", by: "turn" };

/** A guard may write `{ block: isBad && "why" }`, so false is no objection. An empty reason is one. */
const isObjection = (reason: unknown): boolean => (reason ?? false) !== false;

/** Approves the calls of one turn. */
export class Approvals {
  private readonly allowedForTurn = new Set<string>();
  private readonly allowedScopes: Objection[] = [];
  /** What the sandbox has asked, and the user has allowed for this turn. */
  private readonly allowedBySandbox = new Set<string>();
  private readonly commands: CommandPlanner;
  private readonly consents: Consents;

  constructor(
    private readonly host: Runtime,
    private readonly launch: Launch,
    private readonly signal: AbortSignal,
  ) {
    this.commands = new CommandPlanner(host, launch, signal);
    this.consents = new Consents(host, launch, signal);
  }

  /** Returns what to tell the model if the call may not run. Journals each decision unless the mode allowed it. */
  async refusalOf(proposal: Proposal): Promise<string | undefined> {
    const verdict = await this.decide(proposal);
    if (!verdict) return undefined;
    this.host.session.append("approval", { call: proposal.id, ...verdict });
    if (verdict.verdict === "allow-turn") {
      this.allowedForTurn.add(proposal.call.name);
      if (proposal.plan?.ask) this.allowedBySandbox.add(proposal.plan.ask);
    }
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
    const { objection } = await this.askGuards(proposal);
    return (
      objection ?? (permission === "asks" ? { blocks: false, reason: `${by} asks before ${call.name}.` } : undefined)
    );
  }

  private async decide(proposal: Proposal): Promise<Verdict | undefined> {
    const { host, launch } = this;
    const { mode } = settingsOf(host, launch);
    const { id, call, phase, tool } = proposal;
    // A command asks until its sandbox is known to start.
    const bySandbox = sandboxPermissionOf(host, launch, tool) && "asks";
    const overlaps = (other: Registered<Tool>): Promise<boolean> => this.overlaps(other, call);
    const { permission, override } = await permissionOfCall(tool, mode, host, overlaps, bySandbox);
    if (permission === "off" && phase !== "approved") {
      const isOwn = permissionOf(tool, mode, host.config, bySandbox).permission === "off";
      const denied = isOwn ? call.name : `${override}, and this call does the same`;
      return override
        ? { verdict: "deny", by: `override:${override}`, reason: `the user's configuration denies ${denied}.` }
        : { verdict: "deny", by: "mode", reason: `${mode} mode does not allow ${call.name}.` };
    }

    const { objection, limits } = await this.askGuards(proposal);
    if (objection?.blocks) return { verdict: "deny", by: objection.by, reason: objection.reason };
    if (phase === "approved" && host.session.message(id).call!.byUser) return undefined;
    const plan = (proposal.plan = await this.commands.plan(call, limits));
    if (phase === "approved" && (!call.command || this.commands.ranAsFreely(id, plan?.confinement ?? NO_SANDBOX))) {
      return undefined;
    }
    if (objection) {
      const verdict = await this.askUser(proposal, { reason: [objection.reason, plan?.ask].filter(Boolean).join(" ") });
      if (verdict.verdict === "allow-turn") this.allowedScopes.push(objection);
      return verdict;
    }

    // Whoever sets a tool to `ask` wants to be asked in person.
    const reviewer = mode === "review" && !override && !launch.outsider && phase !== "asked" && host.config.reviewer;
    const ask = (asking: Asking): Promise<Verdict | undefined> =>
      reviewer ? this.askReviewer(proposal, reviewer, asking) : this.askUser(proposal, asking);
    if (plan?.ask !== undefined) {
      if (phase !== "asked" && this.allowedBySandbox.has(plan.ask)) return BY_TURN;
      return ask({ reason: plan.ask, grants: launch.outsider ? [] : plan.grants });
    }
    if (tool.consent) {
      const isAlwaysAsked = phase === "asked" || (override !== undefined && permission === "asks");
      const consent = await this.consentOf(proposal);
      const isCovered = !consent || this.consents.isAllowedForTurn(call.name, consent);
      if (!isCovered) {
        const rules = consent.rule && !launch.outsider ? [consent.rule] : [];
        const asking = { reason: consent.ask, rules, exact: true as const };
        const verdict = await (consent.isOrdinary ? ask(asking) : this.askUser(proposal, asking));
        const isUsersYes = verdict?.by === "user" && verdict.verdict !== "deny";
        if (isUsersYes && verdict.verdict !== "allow-always")
          this.consents.accept(call.name, consent, verdict.verdict === "allow-turn");
        return verdict;
      }
      if (!isAlwaysAsked && permission === "asks") return consent ? BY_TURN : BY_RULE;
    }
    if (plan?.wrap && !override && !launch.outsider && phase !== "asked") return undefined;
    if (permission === "runs" && phase !== "asked") {
      return override ? { verdict: "allow", by: `override:${override}` } : undefined;
    }
    if (permission === "off") return ask({});

    const cover = await this.coverOf(proposal);
    if (phase === "asked") return ask({ rules: cover === true ? undefined : cover });
    if (cover === true) return BY_RULE;
    return this.allowedForTurn.has(call.name) ? BY_TURN : ask({ rules: cover });
  }

  private async consentOf({ call, plugin, tool, context }: Proposal): Promise<Consent | undefined> {
    try {
      return await abortable(Promise.resolve(tool.consent!(structuredClone(call.input), context)), this.signal);
    } catch (error) {
      throw this.host.registry.blameUnlessBuiltIn(plugin, `tool ${tool.name}`, error);
    }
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
  private async askGuards(proposal: Proposal): Promise<{ objection?: Objection; limits: SandboxLimits }> {
    const { registry } = this.host;
    const pluginFiles = pluginFilesOf(this.host);
    const limits: SandboxLimits = {};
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
        const found = await abortable(
          registry.watch(plugin, `guard ${guard.name}`, checked, this.signal, (text) =>
            this.host.live.notice("warning", text),
          ),
          this.signal,
        );
        const { block, ask, scope } = (found ?? {}) as { block?: unknown; ask?: unknown; scope?: string };
        if (isObjection(block)) return { objection: { by, blocks: true, reason: String(block) }, limits };
        if (isObjection(ask)) question ??= { by, blocks: false, reason: String(ask), scope };
        const { readOnly = [], askToWrite } = (found ?? {}) as SandboxLimits;
        limits.readOnly = [...(limits.readOnly ?? []), ...readOnly];
        limits.askToWrite ??= askToWrite;
      } catch (error) {
        this.signal.throwIfAborted();
        return { objection: { by, blocks: true, reason: blame(plugin, `guard ${guard.name}`, error).message }, limits };
      }
    }
    return { objection: question, limits };
  }

  private async askReviewer(proposal: Proposal, by: string, asking: Asking): Promise<Verdict | undefined> {
    const handOver = (why: string): Promise<Verdict> =>
      this.askUser(proposal, { ...asking, reason: asking.reason ? `${asking.reason} ${why}` : why });
    let review: Review;
    try {
      review = await reviewCall(this.host, this.launch, by, proposal, this.signal);
    } catch (error) {
      this.signal.throwIfAborted();
      return handOver(messageOf(error));
    }
    if (settingsOf(this.host, this.launch).mode !== "review") return this.decide(proposal);
    const { approve, reason } = review;
    if (!approve) return { ...(await handOver(`The reviewer hands it to you: ${reason}`)), review };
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

  private async askUser(proposal: Proposal, { reason: given, rules: own, exact, grants }: Asking): Promise<Verdict> {
    const { session } = this.host;
    const { id, call, tool, plan } = proposal;
    const rules = own ?? grants;
    const isNews = plan?.problem !== undefined && !toldOfProblem.has(this.host);
    if (isNews && this.host.live.canAsk(this.launch)) toldOfProblem.add(this.host);
    const reason = isNews ? `${given ?? ""} The sandbox cannot start: ${plan.problem}`.trim() : given;
    const detail = await this.previewOf(proposal);
    if (this.host.live.canAsk(this.launch)) {
      const { seq } = session.append("approval.requested", { call: id, reason });
      await session.durable();
      const title = `Allow ${call.name}?${reason ? ` ${reason}` : ""}`;
      const choices = ["yes", "turn", "no", ...(rules?.length ? ["always"] : [])];
      const answer = await this.answerTo(
        { id: String(seq), kind: "approval", title, detail, choices, rules, exact: own ? exact : grants && true },
        own && proposal,
      );
      if (answer === "covered") return BY_RULE;
      const { choice, text } = answer ?? {};
      if (choice === "no") return { verdict: "deny", by: "user", reason: text || undefined };
      const owner = own ? (tool.partOf ?? tool.name) : SANDBOX_RULES;
      if (choice === "always" && (await remember(this.host, this.launch.cwd, owner, rules!))) {
        return { verdict: "allow-always", by: "user", rules };
      }
      if (choice) return { verdict: choice === "turn" ? "allow-turn" : "allow", by: "user" };
    }
    const why = reason ? `(${reason})` : "(use the chat, or --mode auto)";
    return { verdict: "deny", by: "nobody", reason: `it needs approval, and nobody is there to ask ${why}.` };
  }

  /** Asks the question. A rule added meanwhile, as by another question, closes it if the rule covers `proposal`. */
  private answerTo(question: Question, proposal?: Proposal): Promise<Answer | "covered" | undefined> {
    return withController(this.signal, async (open) => {
      const closeIfCovered = (cover: true | string[]): unknown => cover === true && open.abort();
      const lookAgain = (): void => void this.coverOf(proposal!).then(closeIfCovered, () => {});
      if (proposal) onRulesChange.add(lookAgain);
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
}
