// A team on a loopback relay that keeps the rules which Buzz documents: a login, fresh times, and true threads.
import { randomUUID } from "node:crypto";
import { finalizeEvent, generateSecretKey, getPublicKey } from "nostr-tools/pure";
import { WebSocket } from "ws";
import { type NostrEvent, TestRelay } from "./relay.ts";
import { until } from "./scratch.ts";

export const now = () => Math.floor(Date.now() / 1000);

export function person() {
  const secret = generateSecretKey();
  return { secret, key: getPublicKey(secret) };
}

export const marked = ({ tags }: NostrEvent, mark: string) =>
  tags.find((tag) => tag[0] === "e" && tag[3] === mark)?.[1];

export class Team {
  readonly channel = randomUUID();
  readonly listed = person();
  readonly stranger = person();
  /** A further reason to refuse a message. */
  refuse: (message: any[]) => string | false | undefined = () => false;

  private constructor(
    readonly relay: TestRelay,
    readonly bot: string,
  ) {
    relay.settings.allowed = [bot, this.listed.key, this.stranger.key];
    relay.faults.refuse = (message) => this.refuse(message) || (message[0] === "EVENT" && this.problemOf(message[1]));
  }

  static async around(bot: string) {
    return new Team(await TestRelay.start(), bot);
  }

  options(channel: object = {}, more: object = {}) {
    const channels = { [this.channel]: { name: "general", ...channel } };
    return { relay: this.relay.url, authors: { lead: this.listed.key }, channels, ...more };
  }

  mention(
    content: string,
    { by = this.listed, channel = this.channel as string, tags = [] as string[][], ...more } = {} as any,
  ) {
    const event = { kind: 9, content, created_at: now(), tags: [["h", channel], ["p", this.bot], ...tags], ...more };
    return finalizeEvent(event, by.secret) as NostrEvent;
  }

  /** Publishes as a member's own client would. */
  async post(event: NostrEvent) {
    const socket = new WebSocket(this.relay.url);
    await new Promise<void>((resolve, reject) => {
      socket.on("error", reject).on("message", (data: Buffer) => {
        const [type, subject, accepted, reason] = JSON.parse(data.toString());
        const tags = [
          ["relay", this.relay.url],
          ["challenge", subject],
        ];
        const login = () => finalizeEvent({ kind: 22242, content: "", created_at: now(), tags }, this.listed.secret);
        if (type === "AUTH") socket.send(JSON.stringify(["AUTH", login()]));
        else if (!accepted) reject(new Error(reason));
        else if (subject === event.id) resolve();
        else socket.send(JSON.stringify(["EVENT", event]));
      });
    }).finally(() => socket.close());
    return event;
  }

  /** What the bot has said, in the order that it arrived. */
  get replies() {
    return [...this.relay.events.values()].filter(({ kind, pubkey }) => kind === 9 && pubkey === this.bot);
  }

  /** Mentions the bot, and waits for its first reply to that. */
  async ask(content: string, options?: object) {
    const { id } = await this.post(this.mention(content, options));
    return (await until(() => this.replies.find((reply) => marked(reply, "reply") === id), `a reply to "${content}"`))!;
  }

  isReply = ([type, event]: any[]) => type === "EVENT" && event.kind === 9 && event.pubkey === this.bot;

  private problemOf(event: NostrEvent) {
    if (Math.abs(event.created_at - now()) > 900) return "invalid: event timestamp too far from server time";
    const parentId = marked(event, "reply");
    if (parentId === undefined) return undefined;
    const parent = this.relay.events.get(parentId);
    if (!parent) return "invalid: reply parent not found";
    const root = marked(parent, "root") ?? marked(parent, "reply") ?? parentId;
    return (marked(event, "root") ?? parentId) === root
      ? undefined
      : "invalid: root tag does not match thread ancestry";
  }
}
