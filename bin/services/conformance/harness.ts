// Runs one case against the real core and the subject's provider, in a scratch home.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import {
  type Client,
  connect,
  Home,
  Host,
  type Outcome,
  type Plugin,
  realWorld,
  type SessionEvent,
  startOf,
  type TurnResult,
  type World,
} from "../../../core/index.ts";
import { loadSetup, noticesOf } from "../setup/load.ts";
import { SceneServer, type Step } from "./server.ts";
import type { Gap, ReplyScene, Subject } from "./subject.ts";

const KEY = "made-up-key-of-the-conformance-suite";
export const RETRY_AFTER_SECONDS = 7;
export const TURN_TIMEOUT_MS = 45_000;
const PROFILE = "conformance";
const IDLE_SECONDS = 4321;

export function reply(parts: Partial<ReplyScene>): ReplyScene {
  const usage = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0 };
  const empty = { thinking: [], signature: "c2lnbmVkIHRoaW5raW5n", text: [], calls: [], message: "" };
  return { kind: "reply", ...empty, usage, ending: "end", ...parts };
}

export class Harness {
  readonly server: SceneServer;
  /** What the tool `shout` was run with. */
  readonly ran: string[] = [];
  readonly streamed = { text: "", thinking: "" };
  /** Whether core has waited as long as a `retry-after` asked. */
  obeyedRetryAfter = false;
  /** Triggers core's idle timeout at once. */
  fireIdleTimer = (): void => {};
  client!: Client;
  host!: Host;
  private readonly folder = mkdtempSync(join(tmpdir(), "annal-conformance-"));

  constructor(
    readonly subject: Subject,
    private readonly patienceMs: number,
  ) {
    this.server = new SceneServer(subject, reply({ text: ["Done."] }));
  }

  /** Runs a case, and then the checks that hold for every case. */
  async runCase(act: (harness: Harness) => Promise<void>): Promise<void> {
    try {
      await this.open();
      await act(this).finally(() => assert.ifError(this.server.errors[0]));
      await this.checkRecord();
    } finally {
      await this.client?.close();
      this.server.close();
      rmSync(this.folder, { recursive: true, force: true });
    }
  }

  lacks(gap: Gap): boolean {
    return this.subject.lacks?.[gap] !== undefined;
  }

  /** A server's error message with a key and an address, which must not reach the journal. */
  get sensitiveMessage(): string {
    return `Scripted trouble at http://${this.server.host}${this.lacks("key") ? "" : ` for ${KEY}`}`;
  }

  /** Runs one turn, whose requests get these steps and then a plain "Done.". */
  async turn(...steps: Step[]): Promise<TurnResult> {
    this.server.steps.push(...steps);
    this.streamed.text = this.streamed.thinking = "";
    const result = this.client.result(await this.client.submit({ text: "A question from the user." }));
    let ended = false;
    const end = (): boolean => (ended = true);
    result.then(end, end);
    await this.until(() => ended, "the turn to end", TURN_TIMEOUT_MS);
    return result;
  }

  async until(check: () => unknown, what: string, patienceMs = this.patienceMs): Promise<void> {
    for (const deadline = Date.now() + patienceMs; !check(); await delay(2)) {
      assert.ok(Date.now() < deadline, `Gave up waiting for ${what}.`);
    }
  }

  /** How each attempt ended, as the journal has it. */
  async responses(): Promise<Outcome[]> {
    return (await this.events()).flatMap((event) => (event.type === "response" ? [event.body] : []));
  }

  private events(): Promise<SessionEvent[]> {
    return this.client.events({ from: 0, limit: 5000 });
  }

  private async open(): Promise<void> {
    const { subject, folder, server } = this;
    await server.listen();
    const home = new Home(join(folder, "home"), this.world());
    const provider: Plugin = (annal) => subject.plugin(annal, (subject.pluginOptions ?? {}) as never);
    const setup = await loadSetup({ home, project: folder, builtIns: { provider, helpers: this.helpers } });
    assert.deepEqual(noticesOf(setup), [], "The plugin must load.");

    // A profile with an endpoint of its own is given no key from the environment.
    const [name, ...id] = subject.model.split("/");
    const profile = { provider: name, endpoint: `http://${server.host}${subject.basePath ?? ""}` };
    Object.assign(setup.configuration().config, {
      retries: 0,
      idleSeconds: IDLE_SECONDS,
      profiles: { [PROFILE]: profile },
    });
    const credential = subject.credential?.(KEY) ?? { secrets: { key: KEY } };
    if (!this.lacks("key")) await setup.credentials.update(PROFILE, () => credential);

    const flags = { model: [PROFILE, ...id].join("/"), compactor: "extractive" };
    const launch = { cwd: folder, flags, attended: false };
    this.host = new Host(await home.openCurrent(folder), setup, launch);
    this.client = connect(this.host, launch);
    this.client.subscribe((notification) => {
      if (notification.type === "delta") this.streamed[notification.of] += notification.text;
    });
    await this.client.start({ summaries: "needed" });
  }

  /** A clock that recognises the two long waits by their length, so that no case depends on the machine's speed. */
  private world(): World {
    const after: World["after"] = (milliseconds, action) => {
      if (milliseconds === IDLE_SECONDS * 1000) {
        const stop = (): void => void (this.fireIdleTimer = () => {});
        this.fireIdleTimer = () => (stop(), action());
        return stop;
      }
      const isRetryAfter = milliseconds === RETRY_AFTER_SECONDS * 1000;
      this.obeyedRetryAfter ||= isRetryAfter;
      return realWorld.after(isRetryAfter ? 0 : milliseconds, action);
    };
    return { ...realWorld, after, afterRunningFor: after };
  }

  private readonly helpers: Plugin = (annal) => {
    annal.tool<{ text: string }>({
      name: "shout",
      description: "Repeat a text in capitals.",
      input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
      effect: "read",
      run: ({ text }) => {
        this.ran.push(text);
        return text.toUpperCase();
      },
    });
    annal.compactor({
      name: "extractive",
      free: true,
      write: ({ source }) => startOf("message" in source ? source.message.text : source.halves[0].text, 200),
    });
  };

  private async checkRecord(): Promise<void> {
    const { exchanges, host } = this.server;
    const events = await this.events();
    const attempts = events.filter(({ type }) => type === "request").length;
    assert.equal(exchanges.length, attempts, "Each attempt must make exactly one request: core does the retrying.");
    const hasKey = ({ headers }: (typeof exchanges)[number]): boolean => JSON.stringify(headers).includes(KEY);
    assert.ok(this.lacks("key") || exchanges.every(hasKey), "Each request must have the account's key in a header.");
    const journal = JSON.stringify(events.map(({ body }) => body));
    assert.ok(!journal.includes(KEY) && !journal.includes(host), "No key or endpoint may reach the journal.");
    await this.client.verify({});
  }
}
