import type { Methods } from "annal/plugin";

/** Has the host ask git what is uncommitted, so that a message that follows soon need not wait. A failure does no harm. */
export function askGitAhead(client: Methods): void {
  client.query({ name: "git-ahead" }).catch(() => {});
}
