// An input's directory and flags are not in the journal. After a change of host, its client must claim it again.
import { quietly } from "../../core/index.ts";

const CLAIM_MS = 10_000;

/** It reads the process from an id that `newInputId` made. */
export function patienceFor(input: string): number {
  const pid = Number(/^([1-9]\d{0,8})-[0-9a-f]{16}$/.exec(input)?.[1]);
  return pid !== process.pid && quietly(() => process.kill(pid, 0)) ? CLAIM_MS : 0;
}
