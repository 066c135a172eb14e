// The manual's generated tables. A page asks for one with `<!-- generated: NAME -->` and `<!-- end -->`.
import type { Options } from "yargs";
import * as z from "zod/mini";
import { builtInBridges, builtInRegistry } from "../../bin/cli/commands/bridge.ts";
import { COMMANDS, COMMON_FLAGS } from "../../bin/cli/commands/index.ts";
import { DEFAULT_CONFIG } from "../../bin/services/config/layers.ts";
import { schema } from "../../bin/services/config/schema.ts";
import { METHODS, rowOf } from "../../core/index.ts";
import { LAUNCH_COMMANDS } from "../../bin/cli/commands/slash.ts";
import { slashCommands } from "../../tui/commands/registry.ts";
import { Keymap, labelOf, SCOPES } from "../../tui/keys.ts";

type JsonSchema = z.core.JSONSchema.JSONSchema;

const code = (text: string) => `\`${text}\``;
const meaningOf = (description?: string, choices?: readonly unknown[]) =>
  [description, choices && `One of ${choices.map(String).map(code).join(", ")}`].filter(Boolean).join(". ");

function table(headings: string[], rows: string[][]) {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [headings, headings.map(() => "---"), ...rows].map(line).join("\n");
}

function flagRows(flags: Record<string, Options> = {}) {
  return Object.entries(flags)
    .filter(([, { hidden }]) => !hidden)
    .map(([name, { alias, type, describe, choices }]) => [
      code(`${alias ? `-${String(alias)}, ` : ""}--${name}${type === "boolean" ? "" : " …"}`),
      meaningOf(describe, choices),
    ]);
}

const indented = ([name, meaning]: string[]) => [`&emsp;${name}`, meaning!];

async function shellCommands() {
  const own = COMMANDS.flatMap(({ usage, description, positionals = {}, flags }) => [
    [code(`annal ${usage.replace("$0", "")}`.trim()), description],
    ...Object.entries(positionals).flatMap(([name, { describe, choices }]) =>
      describe || choices ? [indented([code(name), meaningOf(describe, choices)])] : [],
    ),
    ...flagRows(flags).map(indented),
  ]);
  const bridges = (await builtInBridges()).flatMap(({ name, description, usage, flags }) => [
    [code(`annal ${name}`), description],
    ...Object.entries({ ...usage, ...flags }).map(([typed, meaning]) => indented([code(typed), meaning])),
  ]);
  return table(["command", "does"], [...own, ...bridges]);
}

async function chatCommands() {
  const registry = await builtInRegistry();
  const local = [...registry.items("localCommand"), ...LAUNCH_COMMANDS];
  const inHost = registry.items("command").filter(({ hidden }) => !hidden);
  const inEditors = new Set<object>([...local, ...inHost]);
  const rows = [...slashCommands(local), ...inHost].map((command) => [
    code(`/${command.name} ${command.usage ?? ""}`.trim()),
    command.description,
    inEditors.has(command) ? "yes" : "",
  ]);
  return table(["command", "does", "in editors"], rows);
}

function keys() {
  const { bindings } = new Keymap();
  const rows = Object.entries(SCOPES).flatMap(([scope, heading]) => [
    [`**${heading}**`, "", ""],
    ...bindings
      .filter((binding) => binding.scope === scope)
      .map((each) => [each.keys.map(labelOf).map(code).join(", "), each.description, code(each.action)]),
  ]);
  return table(["keys", "does", "action"], rows);
}

/** A row for each setting that has a description. It throws at one that has none. */
function settingRows(key: string, node: JsonSchema, fallback: unknown): string[][] {
  const { description, properties, additionalProperties } = node;
  if (description) {
    const shown = typeof fallback === "string" || typeof fallback === "number" ? code(String(fallback)) : "";
    return [[code(key), shown, meaningOf(description, node.enum)]];
  }
  if (typeof additionalProperties === "object") return settingRows(`${key}.NAME`, additionalProperties, undefined);
  if (!properties) throw new Error(`The setting ${key} has no description in its schema.`);
  return Object.entries(properties)
    .filter(([name]) => name !== "$schema")
    .flatMap(([name, inner]) =>
      settingRows(key ? `${key}.${name}` : name, inner as JsonSchema, (fallback as any)?.[name]),
    );
}

function settings() {
  const defaults = { ...DEFAULT_CONFIG, ...DEFAULT_CONFIG.settings };
  return table(["key", "default", "means"], settingRows("", z.toJSONSchema(schema), defaults));
}

/** The fields of an object, with those of any object inside it, and the values of a choice. */
function fieldsOf({ properties = {}, required = [] }: JsonSchema): string[] {
  return Object.entries(properties as Record<string, JsonSchema>).map(([name, field]) => {
    const item = (field.items ?? field) as JsonSchema;
    const inner = item.properties ? `{${fieldsOf(item).join(", ")}}` : item.enum?.join(" | ");
    const shape = inner && (field.items ? `[${inner}]` : inner);
    return `${name}${required.includes(name) ? "" : "?"}${shape ? `: ${shape}` : ""}`;
  });
}

function methods() {
  const rows = Object.keys(METHODS).map((name) => {
    const { doc, params, writes, once } = rowOf(name);
    const fields = params ? fieldsOf(z.toJSONSchema(params(z) as z.ZodMiniType)) : [];
    return [
      code(name),
      fields.map(code).join(", "),
      [writes && "writes", once && "once"].filter(Boolean).join(", "),
      doc,
    ];
  });
  return table(["method", "parameters", "marks", "does"], rows);
}

export const REFERENCES: Record<string, string> = {
  "shell-commands": await shellCommands(),
  "common-flags": table(["flag", "means"], flagRows(COMMON_FLAGS)),
  "slash-commands": await chatCommands(),
  keys: keys(),
  settings: settings(),
  methods: methods(),
};

/** The page with its generated tables as the code has them now. */
export function regenerated(page: string) {
  return page.replace(/(<!-- generated: (\S+) -->).*?(<!-- end -->)/gs, (_, start, name, end) => {
    if (!REFERENCES[name]) throw new Error(`No table is called ${name}.`);
    return `${start}\n\n${REFERENCES[name]}\n\n${end}`;
  });
}
