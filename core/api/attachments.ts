// The types through which plugins hand over pictures and PDFs, and the reading of stored ones.
import type { Attachment, AttachmentBody } from "../session/attachments.ts";
import type { Session } from "../session/session.ts";

export const MAX_ATTACHMENTS = 20;
export const MAX_ATTACHED_BYTES = 32_000_000;

/** A picture or PDF as it was found. Its bytes tell its type, and a converter checks it and makes it fit. */
export interface AttachedFile {
  name: string;
  bytes: Uint8Array;
}

/** A file in a form that every provider takes. */
export interface ConvertedFile extends AttachmentBody, Pick<Attachment, "name" | "width" | "height" | "pages"> {}

/** The content of an attachment. It is empty if the event is no longer one that holds it. */
export function readAttachment(session: Session, seq: number): AttachmentBody {
  const event = Number.isInteger(seq) && seq >= 0 && seq < session.state.events ? session.event(seq) : undefined;
  return event?.type === "attachment" ? event.body : { type: "", data: "" };
}
