// Tells whether the process that queued an input may still attach to a new host and claim that input.
import { quietly } from "../../../core/index.ts";

/**
 * Reads the pid from an id that `newInputId` made. `formerHost` gave the session up, so it claims nothing, even if it
 * is still running.
 */
export function mayBeClaimed(input: string, formerHost: number | undefined): boolean {
  const pid = Number(/^([1-9]\d{0,8})-[0-9a-f]{16}$/.exec(input)?.[1]);
  if (pid === process.pid || pid === formerHost) return false;
  return quietly(() => process.kill(pid, 0)) === true;
}
