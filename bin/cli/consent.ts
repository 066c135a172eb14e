// Consent, for the commands that may spend money on summaries.
import type { Invocation } from "./invocation.ts";

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** `--yes` always agrees. Without a terminal, naming the compactor for this launch agrees too. */
export const hasAgreed = ({ flags, settings }: Invocation): boolean =>
  flags.yes === true || (!canAsk() && settings.compactor !== undefined);
