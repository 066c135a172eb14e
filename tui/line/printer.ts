import { type Activity, type Message, type Notification, toMessage } from "../../core/index.ts";
import { summaryOf } from "../../plugins/lib/calls.ts";
import { since } from "../clock.ts";
import { describeMentions } from "../render/mention.ts";
import { excerpt } from "../../plugins/lib/format.ts";
import { describeRecalled, recalledIn } from "../../plugins/lib/recall.ts";

const RECALLED_CHARACTERS = 100;

export const DEMO_NOTICE =
  "This is the offline demo, not a language model. To connect one, run `annal login`, or set a key such as ANTHROPIC_API_KEY.";

interface Outputs {
  /** Gets whole lines. */
  progress(text: string): void;
  /** Gets replies as they stream. Without it, a reply that precedes calls counts as progress. */
  reply?(text: string): void;
  /** Called when a `!command` fails. Its output counts as a reply, and its turn does not fail. */
  usersCallFailed?(): void;
}

/** Prints a session's work as lines. The outputs must make the text safe for a terminal. */
export class Printer {
  private streamed = "";
  /** The last reply. Only the next event shows whether it is the answer or precedes calls. */
  private lastTalk: string | undefined;
  private usersCall: number | undefined;

  constructor(private readonly outputs: Outputs) {}

  readonly take = (notification: Notification): void => {
    const { type } = notification;
    if (type === "delta" && notification.of === "text" && this.outputs.reply) {
      this.streamed += notification.text;
      this.outputs.reply(notification.text);
    }
    if (type === "stream-ended" && this.streamed) this.endReply(" [incomplete, and dropped]");
    if (type === "event" && notification.event.type === "message" && !notification.received)
      this.printMessage({ ...toMessage(notification.event), display: notification.display });
    if (type === "event" && !notification.received) {
      for (const piece of recalledIn(notification.event)?.recalled ?? [])
        this.progress(`Recalled ${describeRecalled(piece, RECALLED_CHARACTERS)}`);
    }
    if (type === "activity") this.printActivity(notification.activity);
    if (type === "notice") this.progress(notification.text);
    if (type === "pane" && !notification.refresh)
      this.progress(`── ${notification.title} ──\n${notification.detail.text}`);
  };

  private endReply(rest: string): void {
    this.outputs.reply?.((this.streamed + rest).endsWith("\n") ? rest : `${rest}\n`);
    this.streamed = "";
  }

  private progress(text: string): void {
    // A terminal shows both outputs, so the notice must not land in the middle of a reply's line.
    this.outputs.progress(this.streamed && !this.streamed.endsWith("\n") ? `\n${text}` : text);
  }

  private printMessage(message: Message): void {
    const { kind, text, call, result, imported } = message;
    if (imported) return;
    for (const line of describeMentions(message)) this.progress(line);
    if (kind === "talk" && this.outputs.reply)
      this.endReply(text.startsWith(this.streamed) ? text.slice(this.streamed.length) : "");
    if (call && this.lastTalk) this.progress(this.lastTalk);
    this.lastTalk = kind === "talk" && !this.outputs.reply ? text : undefined;
    if (call) this.progress(`• ${call.name} ${excerpt(summaryOf(message), 200)}`);
    if (call?.byUser) this.usersCall = message.id;
    if (result && result.call === this.usersCall) {
      this.outputs.reply?.(text.endsWith("\n") ? text : `${text}\n`);
      if (result.outcome !== "done") this.outputs.usersCallFailed?.();
    } else if (result && result.outcome !== "done" && result.outcome !== "denied") {
      const reason = text
        .trim()
        .split("\n")
        .at(message.display?.output === "end" ? -1 : 0)!;
      this.progress(`  ${result.name} ${result.outcome}: ${excerpt(reason, 200)}`);
    }
  }

  private printActivity(activity: Activity): void {
    if (activity.doing === "waiting-for-summaries") this.progress("Waiting for summaries, 20 seconds at most…");
    if (activity.doing === "reviewing") this.progress(`The reviewer ${activity.by} is deciding…`);
    if (activity.doing !== "retrying") return;
    const seconds = Math.max(0, Math.round(-since(activity.at) / 1000));
    this.progress(`${activity.error} Attempt ${activity.attempt} in ${seconds} s.`);
  }
}
