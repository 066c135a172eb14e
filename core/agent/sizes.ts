// Divides a model's window among the parts of a context.
import { RESULT_CHARACTERS } from "../session/results.ts";

/** A turn goes on in a fresh context once its own steps pass this many bytes, or the request this share of the window. */
export const REFRESH_STEP_BYTES = 400_000;
export const REFRESH_WINDOW_SHARE = 0.8;

/** The most bytes that each part of a context may take. */
export interface ContextSizes {
  view: number;
  /** The latest messages of the user's and final replies: as a turn begins, and after a refresh. */
  talk: number;
  talkInTurn: number;
  /** What the view does not cover yet. */
  uncovered: number;
  /** The latest calls and results, after a refresh. */
  carried: number;
  /** The last step, whose results the model has yet to see. It takes the place of `carried` if it is larger. */
  unseen: number;
  /** Older talk that matches the new message. */
  recalled: number;
  /** One message of the user's. */
  words: number;
  /** Any other message. */
  message: number;
}

export const bytesPerToken = (model: { bytesPerToken?: number }): number => model.bytesPerToken ?? 3;

/** Shares out `room`: the bytes that a request may hold beside its tools and system prompt. */
export function sizesFor(room: number): ContextSizes {
  const share = (part: number, most = Infinity): number => Math.min(most, Math.max(1000, Math.floor(room * part)));
  return {
    view: share(0.3),
    talk: share(0.07, 16_000),
    talkInTurn: share(0.02, 16_000),
    uncovered: share(0.1, 32_000),
    carried: share(0.15, 64_000),
    unseen: share(0.35),
    recalled: share(0.02, 2000),
    words: share(0.25),
    message: share(0.1, 4 * RESULT_CHARACTERS),
  };
}
