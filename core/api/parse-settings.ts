// Parses a session's settings as a user types them.
import { MODES, REASONING_LEVELS, type SettingsChange } from "../session/settings.ts";
import { AnnalError } from "../util/errors.ts";

const SETTING_NAMES = {
  mode: "mode",
  model: "model",
  compactor: "compactor",
  reasoning: "reasoning",
  "compactor-reasoning": "compactorReasoning",
  "max-turns": "maxTurns",
  "max-cost": "maxCost",
} as const;

export const SETTABLE = Object.keys(SETTING_NAMES) as (keyof typeof SETTING_NAMES)[];

/** Reads a setting as a user types it. The value `default` clears it. */
export function parseSetting(name: string, value: string): SettingsChange {
  const setting = SETTING_NAMES[oneOf("A setting", name, SETTABLE)];
  if (value === "default") return { [setting]: null };
  if (setting === "mode") return { mode: oneOf("The mode", value, MODES) };
  if (setting === "model" || setting === "compactor") return { [setting]: value };
  if (setting === "maxCost") {
    const dollars = Number(/^\$?(\d{0,9}\.?\d{1,6})\$?$/.exec(value.trim())?.[1]);
    if (dollars > 0) return { maxCost: dollars };
    throw new AnnalError("usage", `max-cost is dollars above 0, such as 5 or 0.50, not "${value}".`);
  }
  if (setting !== "maxTurns") return { [setting]: oneOf("The reasoning level", value, REASONING_LEVELS) };
  if (/^[1-9]\d{0,8}$/.test(value)) return { maxTurns: Number(value) };
  throw new AnnalError("usage", `max-turns is a whole number from 1, not "${value}".`);
}

/** Throws unless each change is one that a user could type. The journal would keep a wrong one for good. */
export function checkSettings(change: SettingsChange): SettingsChange {
  const typed = Object.entries(change).filter(([, value]) => value !== undefined);
  const parsed = typed.map(([name, value]) => {
    const typedName = name.replace(/[A-Z]/g, "-$&");
    return parseSetting(typedName, String(value ?? "default"));
  });
  return Object.assign({}, ...parsed) as SettingsChange;
}

export function oneOf<Choice extends string>(what: string, value: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((each) => each === String(value).toLowerCase());
  if (choice) return choice;
  throw new AnnalError("usage", `${what} is one of ${choices.join(", ")}, not "${value}".`);
}
