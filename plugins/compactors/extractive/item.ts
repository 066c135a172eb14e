// A leaf is one item, `kind: text`. A merged line is a list of them: `• kind: text • kind: text`.
// Where history and the live chat meet, each says which it is: `[history] • kind: text [live] • kind: text`.
import { type Kind, KINDS } from "annal/plugin";

export const BULLET = "•";
export const CUT = "…";
export const TAG = `(?:${KINDS.join("|")}|calls): `;

export interface Item {
  /** Missing for a model's prose, and for text whose speaker is uncertain. */
  kind?: Kind | "calls";
  text: string;
  /** Only in a line that covers both history and the live chat. */
  era?: "history" | "live";
}

const LEADING_TAG = new RegExp(`^${TAG.trimEnd()}(?= |$)`);

export const tagOf = ({ kind }: Pick<Item, "kind">): string => (kind ? `${kind}: ` : "");

/** A result that reports what the user chose or refused. */
export const isAnswer = ({ kind, text }: Item): boolean => kind === "echo" && text.startsWith("The user ");

export function parseItem(printed: string): Item {
  const tag = LEADING_TAG.exec(printed)?.[0];
  return tag
    ? { kind: tag.slice(0, -1) as Item["kind"], text: printed.slice(tag.length).trim() }
    : { text: printed.trim() };
}

/** Escapes bullets, so that a text cannot start an item, and `user:` in any text that is not the user's. */
export function disarm({ kind, text }: Item): string {
  const plain = text.replaceAll(BULLET, "-").toWellFormed();
  return kind === "user" ? plain : plain.replace(/(user)(?=:)/gi, "'$1'");
}
