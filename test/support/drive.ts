// Ways to hold, break and restart a chat from `openChat`.
import { cpSync } from "node:fs";
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { AnnalError, Compactor, CompactorJob, Plugin, Tool } from "../../core/index.ts";
import type { MessageBody } from "../../core/session/events.ts";
import { type Chat, type ChatOptions, openChat } from "./chat.ts";
import { scratchHome } from "./scratch.ts";
import { expect } from "chai";

export const never = () => new Promise<never>(() => {});

/** A promise that the test settles. */
export function latch<Value = void>() {
  let open!: (value: Value) => void;
  const opened = new Promise<Value>((resolve) => (open = resolve));
  return { open, opened };
}

/** The error that `work` fails with. */
export async function rejection(work: Promise<unknown> | (() => unknown)): Promise<AnnalError> {
  try {
    await (typeof work === "function" ? work() : work);
  } catch (error) {
    return error as AnnalError;
  }
  throw new Error("Expected a failure, but it succeeded.");
}

/** Lets whatever is scheduled without a timer take its turn. */
export async function settle(chat: Chat) {
  for (let round = 0; round < 10; round++) await chat.host.session.durable().then(() => setImmediate());
}

/** A plugin of read-only tools that take any object, unless one says otherwise. */
export function tools(byName: Record<string, Tool<any>["run"] | Partial<Tool<any>>>): Plugin {
  return (annal) => {
    for (const [name, given] of Object.entries(byName)) {
      const own = typeof given === "function" ? { run: given } : given;
      annal.tool({ name, description: name, input: { type: "object" }, effect: "read", run: () => "ran", ...own });
    }
  };
}

/** A compactor that costs money, and the options that choose it. */
export function paidCompactor(write: Compactor["write"] = ({ id, n }) => `paid ${id}+${n} `.padEnd(300, "-")) {
  const jobs: CompactorJob[] = [];
  const paid: Plugin = (annal) => void annal.compactor({ name: "paid", write: (job) => (jobs.push(job), write(job)) });
  return { jobs, options: { plugins: { paid }, flags: { compactor: "paid" } } };
}

/** Puts messages into the chat as if they had been said in it, and so with no mark of history. */
export async function addLive({ host }: Pick<Chat, "host">, messages: Omit<MessageBody, "id">[]) {
  for (const message of messages) host.session.addMessage(message);
  await host.session.durable();
}

/** Adds a note of each size, in bytes. */
export function addNotes(chat: Chat, sizes: number[]) {
  const first = chat.host.session.state.messages;
  const messages = sizes.map((size, at) => ({ kind: "note" as const, text: `n${first + at} `.padEnd(size, "x") }));
  return addLive(chat, messages);
}

export const times = <Item>(count: number, item: Item): Item[] => Array.from({ length: count }, () => item);

export const bodies = async (chat: Chat, type: string) => (await chat.events(type)).map(({ body }) => body);

/** Each message as `kind: text`. */
export const transcript = async (chat: Chat) => (await chat.messages()).map(({ kind, text }) => `${kind}: ${text}`);

export const results = async (chat: Chat) =>
  (await chat.messages()).flatMap(({ result, text }) => (result ? [{ outcome: result.outcome, text }] : []));

export async function reopen(chat: Chat, options: ChatOptions = {}) {
  await chat.client.close();
  return openChat({ ...chat.options, ...options });
}

/** Opens what a killed process would have left on disk at this moment. */
export async function afterCrash(chat: Chat, options: ChatOptions = {}) {
  await chat.host.session.durable();
  const home = scratchHome();
  // Reading LOCK would release it, and a temporary file may vanish during the copy.
  cpSync(chat.home, home, { recursive: true, filter: (path) => !/^LOCK$|\.tmp$/.test(basename(path)) });
  return openChat({ ...chat.options, home, ...options });
}

/** Every request that the model got is built again, exactly, from the journal. */
export async function expectRequestsRebuilt(chat: Chat) {
  const requests = await chat.events("request");
  expect(requests).to.have.length(chat.model.requests.length);
  for (const [at, { seq }] of requests.entries()) {
    const { system, tools: offered, entries } = chat.model.requests[at]!;
    const sent = JSON.parse(JSON.stringify(entries, (key, value) => (key === "replay" ? undefined : value)));
    expect(await chat.client.request({ seq })).to.deep.include({ system, tools: offered, entries: sent });
  }
}
