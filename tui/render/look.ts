import type { Theme } from "../theme.ts";
import type { Highlighter } from "./highlight.ts";

/** What rendering depends on beside the width. It is replaced, never changed, so caches compare it by identity. */
export interface Look {
  theme: Theme;
  highlighter: Highlighter;
  /** Tool output and long messages are shown whole. */
  expanded: boolean;
}
