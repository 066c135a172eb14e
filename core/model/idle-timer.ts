// Notices that a server has gone silent, without mistaking a suspended process for one.
import type { World } from "../world.ts";

/** A timer that fires this much too late shows that the process was suspended, or that the machine slept. */
const SUSPENDED_MS = 1000;

export class IdleTimer {
  stop = (): void => {};

  constructor(
    private readonly world: World,
    private readonly milliseconds: number,
    private readonly onIdle: () => void,
  ) {}

  restart(): void {
    this.stop();
    const due = this.world.elapsed() + this.milliseconds;
    this.stop = this.world.after(this.milliseconds, () => {
      if (this.world.elapsed() - due > SUSPENDED_MS) return this.restart();
      // Node runs timers before it reads sockets, so bytes that have already arrived get one more turn.
      const last = setImmediate(this.onIdle);
      this.stop = () => clearImmediate(last);
    });
  }
}
