// Loaded on demand, so that zod loads only when there is a file to check.
import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { MODES, REASONING_LEVELS } from "../../../core/index.ts";
import { parseRemapped } from "../../../plugins/lib/key-bindings.ts";
import { plainUrl } from "../accounts/plain-url.ts";

const inAnyCase = <const Words extends readonly string[]>(words: Words): z.ZodMiniType<Words[number]> =>
  z.pipe(z.string().check(z.trim(), z.toLowerCase()), z.enum(words));

/** Adds the description that docs/reference/settings.md shows. */
const doc = <Type extends z.ZodMiniType>(type: Type, text: string): Type => type.check(z.describe(text));

const wholeNumber = (least: number): z.ZodMiniInt => z.int().check(z.minimum(least));
const name = z.string().check(z.minLength(1));
const options = z.record(z.string(), z.unknown());

const amount = z.number().check(z.nonnegative());
const matching = (pattern: RegExp, expected: string): z.ZodMiniString => z.string().check(z.regex(pattern, expected));

const profile = z.strictObject({
  provider: doc(name, "The provider; by default, the one with the profile's name"),
  model: doc(name, "The agent's model at that provider"),
  compactor: doc(name, "The compactor's model there, or `extractive`"),
  endpoint: doc(
    z.string().check(z.refine((url) => plainUrl(url), "expected an http or https URL with a host and a path")),
    "An http or https URL with a host and a path",
  ),
  credential: doc(
    matching(/^(env:\w+|[\w-]{1,24})$/, "expected env:VARIABLE or a login's name, not the key itself"),
    "`env:VARIABLE` or a stored login's name, never the key itself",
  ),
});

const price = z.strictObject({
  input: amount,
  output: amount,
  cacheRead: z.optional(amount),
  cacheWrite: z.optional(amount),
  long: z.optional(z.strictObject({ above: wholeNumber(1), input: amount, output: amount })),
});

const model = z.strictObject({
  window: doc(wholeNumber(1), "The context window, in tokens"),
  output: doc(wholeNumber(1), "The longest reply, in tokens"),
  bytesPerToken: doc(
    z.number().check(z.positive()),
    "A low estimate, 3 by default, for fitting the view to the window",
  ),
  cacheSeconds: doc(amount, "How long its cache lasts; after that, a turn opens a fresh context"),
  price: doc(price, "Dollars for a million tokens; `long` has the multiples for a request above a size"),
  reasoning: doc(z.array(z.enum(REASONING_LEVELS)), "The levels that it accepts"),
  pictures: doc(z.boolean(), "Whether it sees pictures"),
  pdf: doc(z.boolean(), "Whether it takes a whole PDF; otherwise it gets the text"),
  options: doc(options, "Its provider's own options"),
});

const permissions = z.strictObject({
  tools: doc(
    z.record(
      matching(/^(?:[\w-]{1,64}|[\w-]{0,64}\*)$/, "expected a tool's name, or the start of one and *"),
      z.enum(["allow", "ask", "deny"]),
    ),
    "`allow`, `ask` or `deny` by tool name; only in your own file",
  ),
  rules: doc(
    z.record(matching(/^[\w-]{1,64}$/, "expected a tool's name"), z.array(name)),
    "Always-allow rules by tool name, and under `sandbox` its grants; only in your own file",
  ),
  sandbox: doc(z.boolean(), "With `false`, commands ask, and run with no sandbox; only in your own file"),
});

const command = z.string().check(z.regex(/^[^\0]*[^\0\s][^\0]*$/, "expected a command"));
const names = z.array(name).check(z.minLength(1));
const hook = { seconds: z.optional(z.number().check(z.positive(), z.maximum(3600))), outside: z.optional(z.boolean()) };
const fileHook = { ...hook, files: z.optional(names) };
const hasOne = (...keys: string[]): z.core.$ZodCheck<object> =>
  z.refine((value) => keys.filter((key) => key in value).length === 1, `expected either ${keys.join(" or ")}`);

const hooks = z.strictObject({
  beforeCall: doc(
    z.array(z.strictObject({ command, tools: z.optional(names), ...hook })),
    "Commands that may block a call, each as `{command, tools, seconds, outside}`",
  ),
  afterEdit: doc(
    z.array(
      z
        .strictObject({ format: z.optional(command), check: z.optional(command), ...fileHook })
        .check(hasOne("format", "check")),
    ),
    "Formatters and checks of edited files, each as `{format or check, files, seconds, outside}`",
  ),
  turnEnd: doc(
    z.array(
      z
        .strictObject({
          check: z.optional(command),
          command: z.optional(command),
          retries: z.optional(wholeNumber(0).check(z.maximum(10))),
          ...hook,
        })
        .check(hasOne("check", "command")),
    ),
    "What runs when the agent has answered, each as `{check or command, retries, seconds, outside}`",
  ),
});

const worktrees = z.strictObject({
  setup: doc(command, "A command to run in each new worktree before its first turn, such as `npm ci`"),
  seconds: doc(z.number().check(z.positive(), z.maximum(3600)), "How long that may take, 600 by default"),
  outside: doc(z.boolean(), "With `true`, it asks to run outside the sandbox"),
  copy: doc(z.array(name), "Untracked files to copy into each new worktree, such as `.env`, as git's pathspecs"),
});

export const schema = z.partial(
  z.strictObject({
    $schema: z.string(),
    mode: doc(inAnyCase(MODES), "What runs without a question"),
    model: doc(name, "The agent's `PROVIDER/MODEL`; by default, chosen from your credentials"),
    compactor: doc(name, "What writes summaries; by default the provider's cheap model, else `extractive`"),
    reasoning: doc(inAnyCase(REASONING_LEVELS), "How much the agent thinks; by default, the model decides"),
    compactorReasoning: doc(inAnyCase(REASONING_LEVELS), "How much the compactor thinks; by default `off`"),
    maxTurns: doc(wholeNumber(1), "The most tool steps in a turn; then the model is asked for its answer"),
    maxCost: doc(
      z.number().check(z.positive()),
      "The dollars that a session and its children spend before you are asked; a project can only lower it",
    ),
    view: z.partial(
      z.strictObject({
        high: doc(wholeNumber(2000), "The size in bytes at which the view is merged"),
        low: doc(wholeNumber(1000), "The size down to which it is merged"),
      }),
    ),
    warmBytes: doc(wholeNumber(0), "A new message joins the last context while its steps are under this size; 0 never"),
    retries: doc(wholeNumber(0), "Further attempts after a temporary fault"),
    // Node's fetch gives up after five silent minutes.
    idleSeconds: doc(z.number().check(z.positive(), z.maximum(300)), "How long a provider may be silent, up to 300"),
    reviewer: doc(name, "A model or plugin that may approve calls in `review` mode; only in your own file"),
    permissions: z.partial(permissions),
    hooks: z.partial(hooks),
    worktrees: z.partial(worktrees),
    profiles: z.record(matching(/^[\w-]{1,32}$/, "expected up to 32 letters, digits, _ or -"), z.partial(profile)),
    models: z.record(matching(/^[\w-]+\/./, "expected PROVIDER/MODEL"), z.partial(model)),
    credentialsFile: doc(name, "Where logins are kept, relative to Annal's home; only in your own file"),
    plugins: doc(
      z.array(z.union([name, z.tuple([name, options])], "expected a path or name, or [name, options]")),
      "Paths relative to this file, or npm names; each alone or as `[name, options]`",
    ),
    ui: z.partial(
      z.strictObject({
        theme: doc(z.enum(["auto", "dark", "light", "none"]), "The colours; a choice made with `/theme` wins"),
        keys: doc(
          z.record(z.string(), z.union([name, z.array(name)], "expected a key, or a list of keys")),
          "A key or a list of keys for each action that you remap",
        ),
        mouse: doc(z.boolean(), "With `false`, the wheel and selection are left to the terminal"),
        notify: doc(
          z.enum(["auto", "bell", "off"]),
          "How a question or the end of a long turn calls you; `auto` prefers a desktop notification",
        ),
        title: doc(z.boolean(), "With `false`, the terminal's title is left alone"),
      }),
    ),
    pluginOptions: doc(
      z.record(z.string(), options),
      "Options by plugin name; a project's replace yours for that plugin",
    ),
  }),
);

export type ConfigFile = z.infer<typeof schema>;

export function parseConfig(value: unknown): ConfigFile {
  const result = z.safeParse(schema, value, { error: english().localeError });
  if (result.success) {
    // It throws at what the chat would refuse.
    parseRemapped(result.data.ui?.keys ?? {});
    return result.data;
  }
  const issue = result.error.issues[0]!;
  const { path } = issue;
  const { message } = issue.code === "invalid_key" ? issue.issues[0]! : issue;
  throw new Error(path.length > 0 ? `${path.join(".")}: ${message}` : message);
}
