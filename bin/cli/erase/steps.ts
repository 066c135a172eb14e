// The steps of an erasure that the shell and the chat share.
import { AnnalError, type Client, shortId } from "../../../core/index.ts";
import { TURN_IS_RUNNING } from "../../services/erase/eraser.ts";
import { bar } from "../../services/progress.ts";
import { withProgress } from "../progress.ts";

/** Runs work in the session's host, and shows how far it is. */
export type Watch = <Result>(stage: string, work: () => Promise<Result>) => Promise<Result>;

/** Calls `show` with each report of the host while `work` runs. */
export function reporting<Result>(
  client: Client,
  show: (text: string) => void,
  stage: string,
  work: () => Promise<Result>,
): Promise<Result> {
  show(`${stage}…`);
  const unsubscribe = client.subscribe(
    (told) => told.type === "work" && show(bar(told.doing, told.done, told.total, "").trimEnd()),
  );
  return work().finally(unsubscribe);
}

export const watchOnTerminal =
  (client: Client): Watch =>
  (stage, work) =>
    withProgress((show) => reporting(client, show, stage, work));

/** Refuses at once what the host would refuse only after the user has typed and agreed. */
export async function requireErasable(client: Client): Promise<void> {
  const { readOnly, turn, activity, session } = await client.status();
  if (readOnly) {
    const ways = `erase on the device that writes it, or remove this copy with \`annal delete ${shortId(session)}\``;
    throw new AnnalError("usage", `This session is read-only here, so it cannot be changed; ${ways}.`);
  }
  if (turn && activity.doing !== "nothing") throw TURN_IS_RUNNING;
}
