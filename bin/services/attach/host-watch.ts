// Watches a host's process while a client waits for it, and wakes or names one that is stopped.
import { stateOfProcess } from "../../../plugins/lib/process-state.ts";
import type { Address } from "./address.ts";
import { wake } from "./waking.ts";

const CHECK_MS = 250;
/** A host that is stopped for this many checks in a row is named. */
const PATIENCE = 8;

export const describeStopped = (pid: number): string =>
  `The Annal that has this session open (process ${pid}) is stopped; continue it with \`fg\` in its terminal or \`kill -CONT ${pid}\`.`;

export class HostWatch {
  private timer: NodeJS.Timeout | undefined;
  private wasHeard = false;
  private stoppedChecks = 0;

  constructor(
    private readonly address: Address,
    private readonly isWaiting: () => boolean,
    private readonly onChange: (isStopped: boolean) => void,
  ) {}

  /** Call this whenever a wait may have begun. The watch ends by itself, so an idle client has no timer. */
  start(): void {
    this.timer ??= setInterval(() => this.check(), CHECK_MS).unref();
  }

  heard(): void {
    if (this.stoppedChecks >= PATIENCE) this.onChange(false);
    this.stoppedChecks = 0;
    this.wasHeard = true;
  }

  private check(): void {
    if (!this.isWaiting()) {
      clearInterval(this.timer);
      this.timer = undefined;
    } else if (!this.wasHeard) {
      if (!stateOfProcess(this.address.pid).isStopped || wake(this.address)) this.heard();
      else if (++this.stoppedChecks === PATIENCE) this.onChange(true);
    }
    this.wasHeard = false;
  }
}
