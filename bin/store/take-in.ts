// Brings a session from a file into the home, whether or not the home has it already.
import { AnnalError, Arrival, hashOf, type Home, receive, type Session, type SessionKeys } from "../../core/index.ts";
import type { Parcel } from "./bundle.ts";
import { forkSession } from "./fork.ts";

export interface TakenIn {
  session: string;
  /** `forked`: the file's history is now a fork, and `session` is that fork. */
  outcome: "new" | "extended" | "known" | "forked";
  /** Events that were new here. */
  added: number;
  /** The file brought the writer key, which was not here. */
  gainedWriter: boolean;
  readOnly: boolean;
}

export interface TakeInOptions {
  project: string;
  /** Makes a fork of the file's history, and leaves alone whatever is here under its id. */
  asFork?: boolean;
}

/** The whole file is verified out of sight before anything here changes. */
export async function takeIn(home: Home, parcel: Parcel, { project, asFork }: TakeInOptions): Promise<TakenIn> {
  const { session } = parcel.keys;
  const held = home.findKeys(session);
  const gainedWriter = parcel.keys.writer !== undefined && !(held?.writer && home.has(session));
  const about = { session, gainedWriter, readOnly: !parcel.keys.writer && !held?.writer };
  const arrival = await Arrival.begin(home, parcel.keys, { project });
  try {
    const added = await arrival.receive(parcel.events);
    const offered = arrival.check(parcel.expected);
    if (asFork) {
      const fork = await forkSession(home, offered);
      return { session: fork, outcome: "forked", added, gainedWriter: false, readOnly: false };
    }
    if (held && home.has(session)) return { ...about, ...(await extend(home, offered, parcel.keys)) };
    // A folder whose keys are lost cannot be read, let alone compared.
    await (home.has(session) ? arrival.replace() : arrival.commit());
    return { ...about, outcome: "new", added };
  } finally {
    await arrival.close();
  }
}

async function extend(home: Home, offered: Session, keys: SessionKeys): Promise<Pick<TakenIn, "outcome" | "added">> {
  const ours = await home.open(offered.id).catch((error: unknown) => {
    if (!(error instanceof AnnalError) || error.code !== "damaged") throw error;
    throw new AnnalError("damaged", error.message.replace(/`\.$/, " --from FILE`."));
  });
  try {
    const common = commonLength(ours, offered);
    if (common < Math.min(ours.journal.length, offered.journal.length)) {
      const cause = `The file and session ${ours.id.slice(0, 8)} here went different ways at event ${common}`;
      throw new AnnalError(
        "diverged",
        `${cause}, so nothing was changed; add --fork to keep the file's history beside it.`,
      );
    }
    const added = await receive(ours, offered.journal.scan(common, offered.journal.length));
    await home.addKeys(keys);
    return { outcome: added > 0 ? "extended" : "known", added };
  } finally {
    await ours.close();
  }
}

/** Two chains that agree on one event agree on all before it. */
function commonLength(a: Session, b: Session): number {
  let [low, high] = [0, Math.min(a.journal.length, b.journal.length)];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (hashOf(a.event(middle)) === hashOf(b.event(middle))) low = middle + 1;
    else high = middle;
  }
  return low;
}
