import { table } from "../plugins/lib/format.ts";
import { type Action, type Keymap, labelOf, SCOPES } from "./keys.ts";

const BASIC_KEYS: Action[] = [
  "send",
  "newline",
  "cancel",
  "interrupt",
  "scroll-up",
  "expand",
  "mode",
  "focus-next",
  "palette",
];

export function describeBasicKeys(keymap: Keymap): string {
  const descriptionOf = (action: Action): string => keymap.bindings.find((each) => each.action === action)!.description;
  const rows = BASIC_KEYS.filter((action) => keymap.label(action)).map((action) => [
    keymap.label(action),
    descriptionOf(action),
  ]);
  return `${table([...rows, ["/  @  !", "Start a command, a file's path or a shell command"]])}\nEvery key is listed after the commands.`;
}

export function describeKeys({ bindings }: Keymap): string {
  const sections = Object.entries(SCOPES).map(([scope, title]) => {
    const own = bindings.filter((binding) => binding.scope === scope && binding.keys.length > 0);
    return `${title}\n${table(own.map(({ keys, description }) => [`  ${keys.slice(0, 2).map(labelOf).join(", ")}`, description]))}`;
  });
  return sections.join("\n\n");
}
