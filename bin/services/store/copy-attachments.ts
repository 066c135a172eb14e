// Copies the pictures and PDFs of messages that are signed again in another chain, where their events have other seqs.
import { type Attachment, type AttachmentBody, type Session, storeContent } from "../../../core/index.ts";

/** `contentAt` reads the source. An attachment that it lacks is dropped, and its name stays in the message's text. */
export function copyAttachments(
  attachments: Attachment[] | undefined,
  contentAt: (seq: number) => AttachmentBody | undefined,
  to: Session,
): Attachment[] | undefined {
  const copies = (attachments ?? []).flatMap((attachment) => {
    const content = contentAt(attachment.seq);
    return content?.data || content?.text ? { ...attachment, seq: storeContent(to, content) } : [];
  });
  return copies.length > 0 ? copies : undefined;
}
