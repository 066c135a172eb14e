// The plugins' events that say what became of the edits among a chat's messages.

export const EDIT_EVENTS = {
  /** `{files, folder?}`. `folder` is where the names in the next result's diff start, if not at the project's root. */
  changed: "plugin:files:changed",
  /** `{call, unsure, diff?, folder?}`: the files that a command may not have changed itself, and a diff that no result holds. */
  command: "plugin:files:command",
  /** `{call?, diff}`: what the diff of the call's result has no room for. Without `call`, it is of the next result. */
  longDiff: "plugin:files:long-diff",
  /** `{files, turn?}`. `turn` is the id of the first message of the turn whose edits were taken back or made again. */
  undo: "plugin:files:undo",
  redo: "plugin:files:redo",
  /** `{edits}`: the edits behind the side session's report that follows. */
  reported: "plugin:annal.blame:reported",
};
