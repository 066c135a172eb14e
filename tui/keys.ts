// Looks up the action of a key, and labels keys for display.
import { type Action, type Binding, DEFINITIONS, parseRemapped, type Scope } from "../plugins/lib/key-bindings.ts";

export { type Action, type Binding, type Scope, SCOPES } from "../plugins/lib/key-bindings.ts";

const LABELS: Record<string, string> = {
  escape: "Esc",
  pageup: "PgUp",
  pagedown: "PgDn",
  up: "↑",
  down: "↓",
  left: "←",
  right: "→",
};

/** Formats a key as people write it, such as `Ctrl+X m`. */
export function labelOf(key: string): string {
  const capitalise = (word: string): string => LABELS[word] ?? word[0]!.toUpperCase() + word.slice(1);
  return key
    .split(" ")
    .map((press) => (press.length === 1 ? press : press.replace(/[a-z]+\d*/g, capitalise)))
    .join(" ");
}

export class Keymap {
  readonly bindings: Binding[];

  /** A key that the user assigns is taken from whatever action had it. */
  constructor(remapped: Record<string, string | string[]> = {}) {
    const chosen = parseRemapped(remapped);
    const taken = (key: string, scope: Scope): boolean =>
      [...chosen].some(
        ([action, keys]) => keys.some((own) => clash(own, key)) && overlap(scope, DEFINITIONS[action as Action][0]),
      );
    this.bindings = Object.entries(DEFINITIONS).map(([action, [scope, keys, description]]) => ({
      action: action as Action,
      scope,
      keys: chosen.get(action) ?? keys.filter((key) => !taken(key, scope)),
      description,
    }));
  }

  /** The earliest scope wins. */
  find(key: string, scopes: Scope[]): Action | undefined {
    const bound = this.bindings.filter(({ keys }) => keys.includes(key));
    return scopes.flatMap((scope) => bound.filter((binding) => binding.scope === scope))[0]?.action;
  }

  /** The bindings that begin with `key` and wait for a second one. */
  following(key: string, scopes: Scope[]): Binding[] {
    return this.bindings.flatMap((binding) => {
      const keys = binding.keys.filter((each) => each.startsWith(`${key} `)).map((each) => each.slice(key.length + 1));
      return keys.length > 0 && scopes.includes(binding.scope) ? [{ ...binding, keys }] : [];
    });
  }

  /** Returns the label of the action's first key, or an empty string if it has none. */
  label(action: Action): string {
    const [key] = this.bindings.find((binding) => binding.action === action)!.keys;
    return key === undefined ? "" : labelOf(key);
  }
}

/** A key cannot both act and begin a pair. */
function clash(a: string, b: string): boolean {
  return a === b || a.startsWith(`${b} `) || b.startsWith(`${a} `);
}

/** Whether keys of both scopes can be live at once. */
function overlap(a: Scope, b: Scope): boolean {
  return a === b || [a, b].some((scope) => scope === "global" || scope === "edit") || (a !== "chat" && b !== "chat");
}
