import type { Methods } from "annal/plugin";

/** Has the host get ready, and ask git what is uncommitted, for a message that follows soon. A failure does no harm. */
export function expectMessage(client: Methods): void {
  client.query({ name: "git-ahead" }).catch(() => {});
  client.prepare().catch(() => {});
}
