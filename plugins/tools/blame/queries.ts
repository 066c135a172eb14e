/** The queries by which sessions ask each other. */
export const QUERIES = { edits: "blame-edits", details: "blame-details" };
