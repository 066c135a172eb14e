// Consent, for the commands that may spend money on summaries.
import type { Invocation } from "./invocation.ts";

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** `--yes` always agrees. With nobody to ask, so does naming the compactor for this launch. */
export const hasAgreed = ({ flags, settings }: Invocation): boolean =>
  flags.yes === true || (!canAsk() && settings.compactor !== undefined);
