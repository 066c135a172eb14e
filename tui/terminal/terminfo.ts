import { createRequire } from "node:module";

type Capability = (this: unknown, parameters: unknown[]) => string;

/** The parts of blessed's terminfo reader that are replaced here. */
interface Tput {
  _prefix(): string;
  _compile(this: Tput, info: unknown, name: string, value: unknown): unknown;
}

/**
 * The terminfo of tmux, screen and alacritty trips blessed up, and every terminal in use speaks xterm's.
 * Returns the terminal's name to give to blessed. A path would not do: blessed puts it in lower case.
 */
export function useBundledTerminfo(blessed: object): string {
  const tput = (blessed as { Tput: { prototype: Tput } }).Tput.prototype;
  const compile = tput._compile;
  tput._prefix = () => createRequire(import.meta.url).resolve("neo-blessed/usr/xterm-256color");
  // Only a few of the hundreds of capabilities are used, so each is compiled on first use.
  tput._compile = function (info, name, value) {
    if (typeof value !== "string" || !value) return compile.call(this, info, name, value);
    let compiled: Capability | undefined;
    return (parameters: unknown[]): string => {
      compiled ??= compile.call(this, info, name, value) as Capability;
      return compiled.call(this, parameters);
    };
  };
  return "xterm-256color";
}
