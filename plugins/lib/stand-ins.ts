// How every interface says that an erasure has changed something. It stands outside the text, so no text can pose as it.
export const STAND_IN = "changed by an erasure";

/** What follows a heading or a name. It is empty for an original. */
export const standInNote = ({ erased }: { erased?: true }): string => (erased ? ` (${STAND_IN})` : "");
