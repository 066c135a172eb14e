// An input's directory and flags are not in the journal. After a change of host, its client must claim it again.
import { quietly } from "../../../core/index.ts";

/**
 * It reads the process from an id that `newInputId` made. `formerHost` gave the session up, so it claims nothing,
 * though it may not have ended yet.
 */
export function mayBeClaimed(input: string, formerHost: number | undefined): boolean {
  const pid = Number(/^([1-9]\d{0,8})-[0-9a-f]{16}$/.exec(input)?.[1]);
  if (pid === process.pid || pid === formerHost) return false;
  return quietly(() => process.kill(pid, 0)) === true;
}
