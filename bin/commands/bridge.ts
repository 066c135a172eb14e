import { AnnalError, blame } from "../../core/index.ts";
import { Stopped, whenStopped } from "../exit.ts";
import type { Invocation } from "../invocation.ts";

/** A subcommand that is not Annal's own may be a plugin's. */
export async function runBridge(invocation: Invocation, name: string, args: string[]): Promise<void> {
  await invocation.warnOfSetup();
  const bridge = (await invocation.setup()).registry.find("bridge", name);
  if (!bridge)
    throw new AnnalError(
      "usage",
      `There is no command "${name}"; see \`annal --help\`, or send a prompt with \`annal run\`.`,
    );
  const stopped = whenStopped();
  try {
    const work = bridge.item.run(args, {
      open: (match) => (match === undefined ? invocation.openCurrent() : invocation.open(invocation.home.find(match))),
      create: (options = {}) => invocation.create(options),
    });
    await Promise.race([stopped, work]);
  } catch (error) {
    throw error instanceof AnnalError || error instanceof Stopped
      ? error
      : blame(bridge.plugin, `bridge ${name}`, error);
  }
}
