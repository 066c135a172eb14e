// Defines a session's settings, and how a change applies to them.

export const MODES = ["chat", "plan", "review", "approve", "auto"] as const;
export type Mode = (typeof MODES)[number];

const BY_FREEDOM: Mode[] = ["chat", "plan", "approve", "review", "auto"];

export const isStricter = (mode: Mode, than: Mode): boolean =>
  BY_FREEDOM.slice(0, BY_FREEDOM.indexOf(than)).includes(mode);

export const stricter = (mode: Mode, limit: Mode | undefined): Mode =>
  limit && isStricter(limit, mode) ? limit : mode;

export const REASONING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Reasoning = (typeof REASONING_LEVELS)[number];

/** Set by the configuration, then the session, then one launch's environment and flags; the last wins. */
export interface Settings {
  mode: Mode;
  /** `PROVIDER/MODEL`. Without it, the default of the first provider that has a credential. */
  model?: string;
  /** `PROVIDER/MODEL`, or the name of a compactor. */
  compactor?: string;
  reasoning?: Reasoning;
  compactorReasoning?: Reasoning;
  /** The most tool steps in one turn. */
  maxTurns: number;
  /** The dollars that the session and its children may spend before the user is asked. */
  maxCost?: number;
}

/** `null` takes a setting back to its default. */
export type SettingsChange = { [Name in keyof Settings]?: Settings[Name] | null };

export function applySettings<Base extends Partial<Settings>>(base: Base, change: SettingsChange): Base {
  const changed = Object.entries(change).filter(([, value]) => value !== undefined);
  const entries = Object.entries({ ...base, ...Object.fromEntries(changed) });
  return Object.fromEntries(entries.filter(([, value]) => value !== null)) as Base;
}
