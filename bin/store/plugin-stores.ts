/** For whatever builds a session's store anew from its events. */
export const PLUGIN_STORES_LOST =
  "What plugins kept outside the journal is not carried over: earlier turns cannot be undone, and /mcp switches are reset.";
