// Moves sessions between homes, and signs journals that Annal would never write.
import { StagedSession } from "../../bin/services/store/staged-session.ts";
import { hashOf, Home, type JournalEvent, type SessionKeys } from "../../core/index.ts";
import { canonical, digestOf } from "../../core/journal/event.ts";
import { createKeys, signerOf } from "../../core/journal/keys.ts";
import { realWorld } from "../../core/util/world.ts";
import { type Chat, type ChatOptions, openChat } from "./chat.ts";
import { scratch, scratchHome } from "./scratch.ts";

export const keysOf = (chat: Chat) => chat.host.session.journal.keys;

/** Opens a session that a home already has, as the chat of a new project. */
export async function openSession(home: string, session: string, options: ChatOptions = {}) {
  const cwd = scratch();
  await new Home(home).setCurrent(cwd, session);
  return openChat({ ...options, home, cwd });
}

/** The chat as it stands, open in a second home. */
export async function carry(chat: Chat, options: ChatOptions = {}, keys: SessionKeys = keysOf(chat)) {
  const home = new Home(scratchHome());
  const staged = await StagedSession.begin(home, keys);
  await staged.receive(await chat.events());
  await staged.commit();
  return openSession(home.path, keys.session, options);
}

export type Unsigned = [type: string, body: object, envelope?: Partial<JournalEvent>];

/** A validly signed chain of a public session, after its event 0. */
export function signed(unsigned: Unsigned[], created: object = { visibility: "public" }) {
  const { session, writer } = createKeys("public", realWorld);
  const sign = signerOf(writer!);
  const events: JournalEvent[] = [];
  for (const [type, body, envelope] of [["session.created", created] as Unsigned, ...unsigned]) {
    const [salt, prev] = ["00".repeat(16), events.length > 0 ? hashOf(events.at(-1)!) : null];
    const digest = digestOf(salt, canonical(body));
    const time = "2026-01-01T00:00:00.000Z";
    const event = { v: 1 as const, session, seq: events.length, prev, time, type, digest, salt, body, ...envelope };
    events.push({ ...event, sig: sign(hashOf(event)) });
  }
  return { keys: { session, writer }, events };
}
