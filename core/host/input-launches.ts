// Decides whether a pending input may run here, and with whose directory, flags and environment.
import { settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import type { Launch, Runtime } from "../agent/runtime.ts";
import { queuedEventOf } from "../session/projection.ts";
import { applySettings, type Mode, stricter } from "../session/settings.ts";
import { quietly } from "../util/errors.ts";
import { sleep } from "../util/world.ts";
import { areAlike, type Senders } from "./senders.ts";

const CLAIM_MS = 10_000;
const CLAIM_POLL_MS = 25;

export class InputLaunches {
  /** The sender of each input that was submitted or claimed in this opening. */
  readonly claimed = new Map<string, Launch>();
  /** The clients that have called `start`. While there is one, work from earlier openings goes on too. */
  readonly starters = new Set<Launch>();
  /** The host's own command only reads, so a turn runs here only for a client that waits for it. */
  readsOnly = false;
  /** Whether the sender of an input from an earlier opening is still running, and so may come to claim it. */
  mayBeClaimed: (input: string) => boolean = () => false;

  constructor(
    private readonly host: Runtime,
    private readonly senders: Senders,
  ) {}

  mayRun(input: string): boolean {
    if (this.starters.size > 0) return true;
    const sender = this.claimed.get(input);
    return sender !== undefined && (!this.readsOnly || (this.host.live.launches.has(sender) && !sender.leaves));
  }

  /** A message waits for a turn of its own, rather than join one in another directory, environment, mode or model. */
  mayJoin(input: string, turn: Launch): boolean {
    const own = this.awaitsClaim(input) || !this.mayRun(input) ? undefined : this.launchOf(input);
    if (!own) return false;
    const { host } = this;
    const [one, other] = [turn, own].map((launch) => {
      const settings = settingsOf(host, launch);
      return JSON.stringify([
        launch.cwd,
        launch.folders ?? [],
        settings.mode,
        quietly(() => chosenModel(host, settings).name),
        launch.outsider,
      ]);
    });
    return one === other && areAlike(turn.env ?? host.environment, own.env ?? host.environment);
  }

  /**
   * The launch to run an input with, or undefined if its sender is no longer known. If the sender is gone, the mode is
   * no freer than any resuming client's `--mode`, and an outsider's input runs in `chat` mode with no project.
   */
  launchOf(input: string): Launch | undefined {
    const { mode, model, call, outsider } = queuedEventOf(this.host.session.journal, input)?.body ?? {};
    const own = this.claimed.get(input);
    if (own) return outsider ? { ...own, attended: false, outsider } : own;
    const launch = this.senders.restore(input) ?? (model || call ? undefined : this.resumerAsSender());
    if (!launch) return undefined;
    if (outsider) return { ...launch, cwd: "/", folders: [], flags: { ...launch.flags, mode: "chat" }, outsider };
    const limits = [mode, ...[...this.starters].map(({ flags }) => flags.mode)];
    launch.flags.mode = limits.reduce<Mode>(stricter, settingsOf(this.host, launch).mode);
    return launch;
  }

  awaitsClaim(input: string): boolean {
    return !this.claimed.has(input) && this.mayBeClaimed(input);
  }

  async waitForClaim(input: string, signal: AbortSignal): Promise<void> {
    for (let left = CLAIM_MS; left > 0 && !signal.aborted && this.awaitsClaim(input); left -= CLAIM_POLL_MS) {
      await sleep(this.host.world, CLAIM_POLL_MS, signal).catch(() => {});
    }
  }

  /** The launch for a message stored with no sender: the resuming client's, with the model its turn began on. */
  private resumerAsSender(): Launch | undefined {
    const [resumer = [...this.host.live.launches][0]] = this.starters;
    const { turn, events } = this.host.session.state;
    let model: string | undefined;
    for (let seq = events - 1; turn && !model; seq--) {
      const event = this.host.session.event(seq);
      if (event.type === "turn.started") break;
      if (event.type === "request") model = event.body.model;
    }
    return resumer && { ...resumer, flags: applySettings(resumer.flags, { model }) };
  }
}
