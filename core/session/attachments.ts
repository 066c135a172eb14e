// A picture or PDF is an event of its own, which messages name. So reading a message never loads the bytes.

export const PDF_TYPE = "application/pdf";

/** The body of an `attachment` event. To erase one is to empty `data` and `text`. */
export interface AttachmentBody {
  /** `image/png`, `image/jpeg` or `application/pdf`. */
  type: string;
  /** Base64. It is empty for a PDF of which only the text is kept. */
  data: string;
  /** A PDF's text. */
  text?: string;
}

/** What a message holds of a picture or PDF. */
export interface Attachment {
  /** The `attachment` event, in the same session. */
  seq: number;
  name: string;
  type: string;
  /** The sizes of the event's `data`, decoded, and of its `text`. */
  bytes: number;
  textBytes?: number;
  width?: number;
  height?: number;
  pages?: number;
}

/** What a request's model takes, and how many tokens attachments may fill. */
export interface AttachmentLimits {
  pictures: boolean;
  pdf: boolean;
  tokens: number;
}
