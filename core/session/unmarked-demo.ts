// Finds the demo's turns in journals of release 0.1.0, which did not mark them, and caches them in the store.
import type { Journal } from "../journal/journal.ts";
import { openJson, sealJson } from "../journal/seal.ts";
import { quietly } from "../util/errors.ts";
import type { LeftOut, SessionEvent } from "./events.ts";
import type { State } from "./fold.ts";
import { providerOf } from "./model.ts";

const KEY = "demo turns";
const DEMO = "demo";
/** That release forgot a chat's providers on import. The demo answers new chats, so the start is always searched. */
const FIRST_EVENTS = 1000;

export class UnmarkedDemo {
  /** Undefined until the journal has been searched. */
  ranges: LeftOut[] | undefined;
  private search: Promise<void> | undefined;

  constructor(
    private readonly journal: Journal,
    private readonly state: () => State,
  ) {
    const sealed = journal.store.get(KEY);
    this.ranges = sealed && quietly(() => openJson<LeftOut[]>(journal.sealer, sealed));
  }

  /** Call it before a real model is shown the chat. */
  async find(): Promise<void> {
    if (!this.ranges) await (this.search ??= this.scan());
  }

  private async scan(): Promise<void> {
    const { journal } = this;
    const { providers, events } = this.state();
    const end = providers.includes(DEMO) ? events : Math.min(events, FIRST_EVENTS);
    const spans: { from: number; to: number }[] = [];
    let messages = 0;
    let turn: { from: number; providers: Set<string> } | undefined;
    for await (const event of journal.scan(0, end)) {
      const { type, body } = event as SessionEvent;
      if (type === "message") messages = body.id + 1;
      if (type === "turn.started") turn = body.demo ? undefined : { from: messages, providers: new Set() };
      if (type === "request") turn?.providers.add(providerOf(body.model));
      if (type !== "turn.ended" || turn?.providers.size !== 1 || !turn.providers.has(DEMO)) continue;
      const from = spans.at(-1)?.to === turn.from ? spans.pop()!.from : turn.from;
      spans.push({ from, to: messages });
    }
    // Any summary that has been written so far may hold their text.
    const since = this.state().events - 1;
    this.ranges = spans.map((span) => ({ ...span, since, demo: true }));
    journal.store.put(KEY, sealJson(journal.sealer, this.ranges));
  }
}
