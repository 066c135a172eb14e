// Gathers edits from all the sessions of a project, each once, and with the user's own request.
import { type JsonObject, type OtherSession, type PluginContext } from "annal/plugin";
import pLimit from "p-limit";
import { type Details, QUERIES } from "../../lib/blame.ts";
import { groupBy } from "../../lib/collections.ts";
import { summaryIn } from "./edit-index.ts";
import type { Cause, Edit } from "./edit.ts";
import { findDetails, findEdits, type Found, type Wanted, type WantedDetails } from "./session-edits.ts";

/** A request and its reply, with no call between them, changed nothing. */
const PLAIN_ANSWER_MESSAGES = 2;
const OPEN_AT_ONCE = 8;
const SOURCES = [undefined, "fork", "report"];

export class ProjectEdits {
  /** The sessions that could not be read. */
  readonly unread = new Set<string>();
  private readonly others: Map<string, OtherSession>;
  private readonly parents: Map<string, string>;
  private readonly summaries = new Map<string, number[] | undefined>();
  private readonly causes = new Map<string, Cause | undefined>();
  private readonly limit = pLimit(OPEN_AT_ONCE);

  constructor(
    private readonly context: PluginContext,
    others: OtherSession[],
  ) {
    this.others = new Map(others.map((other) => [other.session, other]));
    const own = {
      session: context.session,
      parent: (context.journal.get(0).body as Pick<OtherSession, "parent">).parent,
    };
    this.parents = new Map(
      [own, ...others].flatMap(({ session, parent }) =>
        parent?.relation === "child" ? [[session, parent.session]] : [],
      ),
    );
  }

  /** `wanted` is asked of this session, and `forOthers` of the rest. */
  async find(wanted: Wanted, forOthers = wanted): Promise<Edit[]> {
    const keys = new Set([...(wanted.keys ?? []), ...(wanted.similar ?? [])]);
    const likely = [...this.others.values()].filter((other) => wanted.from !== undefined || this.mayHave(other, keys));
    const found = await Promise.all([
      this.editsOf(this.context.session, wanted),
      ...likely.map(({ session }) => this.editsOf(session, forOthers)),
    ]);
    const edits = await this.withUsersRequests(found.flatMap((each) => each?.edits ?? []));
    return [...groupBy(edits, idOf).values()].map((copies) => this.merged(copies));
  }

  async detailsOf(edits: Edit[]): Promise<Map<Edit, Details>> {
    const details = new Map(edits.map((edit) => [edit, { ...edit.details }]));
    const unknown = edits.filter((edit) => !edit.details);
    const sessions = new Set(unknown.flatMap(({ session, request }) => [session, request!.session]));
    const ask = async (session: string): Promise<void> => {
      const made = unknown.filter((edit) => edit.session === session);
      const asked = unknown.filter(({ request }) => request!.session === session);
      const wanted: WantedDetails = {
        calls: made.map(({ call, seq }) => [call, seq]),
        requests: asked.map(({ request }) => request!.message),
      };
      const found = await this.run(session, QUERIES.details, wanted, findDetails);
      const child = this.parents.has(session) ? session : undefined;
      for (const [at, edit] of made.entries()) Object.assign(details.get(edit)!, found?.calls[at], { child });
      for (const [at, edit] of asked.entries()) Object.assign(details.get(edit)!, found?.replies[at]);
    };
    await Promise.all([...sessions].map(ask));
    return details;
  }

  private mayHave(other: OtherSession, keys: Set<number>): boolean {
    if (!this.summaries.has(other.session)) {
      const summary = summaryIn(other);
      const isCurrent = summary?.session === other.session && summary.messages === other.messages;
      this.summaries.set(other.session, isCurrent ? summary.keys : undefined);
    }
    return (
      this.summaries.get(other.session)?.some((key) => keys.has(key)) ??
      (other.messages > PLAIN_ANSWER_MESSAGES || other.session === this.context.mainChat()?.session)
    );
  }

  private editsOf(session: string, wanted: Wanted): Promise<Found | undefined> {
    return this.run(session, QUERIES.edits, wanted, findEdits);
  }

  private async run<Input extends JsonObject, Result>(
    session: string,
    query: string,
    input: Input,
    here: (context: PluginContext, input: Input) => Promise<Result>,
  ): Promise<Result | undefined> {
    if (session === this.context.session) return here(this.context, input);
    try {
      return await this.limit(() => this.others.get(session)?.query<Result>(query, input, this.context.signal));
    } catch {
      this.context.signal.throwIfAborted();
      this.unread.add(session);
      return undefined;
    }
  }

  /** A child's task is the agent's words, so its edits get the request that led to the child. */
  private async withUsersRequests(edits: Edit[]): Promise<Edit[]> {
    const lineOf = (session: string): string[] => {
      const line = new Set([session]);
      for (const child of line) if (this.parents.has(child)) line.add(this.parents.get(child)!);
      return [...line].filter((each) => this.parents.has(each));
    };
    const unknown = new Set(
      edits.flatMap(({ session }) => lineOf(session).slice(-1)).filter((child) => !this.causes.has(child)),
    );
    const ask = async ([parent, children]: [string, string[]]): Promise<void> => {
      const found = await this.editsOf(parent, { children });
      for (const child of children) this.causes.set(child, found?.children[child]);
    };
    await Promise.all([...groupBy(unknown, (child) => this.parents.get(child)!)].map(ask));
    return edits.map((edit) => {
      const eldest = lineOf(edit.session).at(-1);
      // The user may go on in a child's own pane, after its task.
      if (eldest === undefined || (edit.request?.message ?? 0) > 0) return edit;
      const cause = this.causes.get(eldest);
      return { ...edit, request: cause?.request, dropped: [...edit.dropped, ...(cause?.dropped ?? [])] };
    });
  }

  /** The original knows most about the call. A fork that is asked names its own copy of the request. */
  private merged(copies: Edit[]): Edit {
    const [best] = copies.toSorted((a, b) => SOURCES.indexOf(a.copy) - SOURCES.indexOf(b.copy));
    const own = copies.find(({ session, copy }) => session === this.context.session && copy === "fork");
    return { ...best!, request: (own ?? best!).request, dropped: copies.flatMap(({ dropped }) => dropped) };
  }
}

/** Children that work side by side may make their first calls in the same millisecond. */
export const idOf = ({ date, call, files }: Edit): string => `${date} ${call} ${files[0]?.to ?? files[0]?.from}`;
