// What each method takes. Any program can call one over the socket, and the host trusts its types from here on.
import * as z from "zod/mini";
import { AnnalError, KINDS, RESOLUTIONS, VISIBILITIES } from "../index.ts";
import type { HostClient } from "../../bin/services/attach/protocol.ts";

const text = z.string();
const count = z.int().check(z.minimum(0));
const object = z.record(z.string(), z.unknown());
const maybe = { text: z.optional(text), count: z.optional(count), flag: z.optional(z.boolean()) };

const line = { id: count, n: count };
const page = { from: z.int(), limit: z.int() };

const historyMessage = z.object({
  kind: z.enum(KINDS),
  text,
  date: maybe.text,
  origin: maybe.text,
  position: maybe.count,
  summaries: z.optional(z.array(z.object({ n: count, text }))),
});

type Shape = Record<string, z.ZodMiniType>;

/** `set` checks its own. Fields that are not named here are passed over, since a newer client may send them. */
const SHAPES: Partial<Record<keyof HostClient, Shape>> = {
  submit: {
    id: maybe.text,
    text,
    steer: maybe.flag,
    outsider: maybe.flag,
    keepSecrets: maybe.flag,
    call: z.optional(z.object({ name: text, input: object })),
  },
  withdraw: { id: text },
  claim: { inputs: z.array(text) },
  cancel: { input: maybe.text, queue: maybe.flag },
  answer: { question: text, choice: text, text: maybe.text },
  resolve: { choice: z.enum(RESOLUTIONS) },
  start: { summaries: z.enum(["eager", "needed"]) },
  attend: { attended: z.boolean() },
  rename: { title: text },
  addHistory: { messages: z.array(historyMessage), free: maybe.flag },
  summarize: { free: maybe.flag },
  rewrite: line,
  sync: {
    action: z.enum(["push", "pull", "link", "status", "forget", "skip"]),
    url: maybe.text,
    link: maybe.text,
    check: maybe.flag,
    confirmed: maybe.flag,
    follow: maybe.flag,
    write: maybe.flag,
  },
  command: { name: text, args: text },
  fork: {
    at: z.optional(z.union([count, text])),
    title: maybe.text,
    project: maybe.text,
    visibility: z.optional(z.enum(VISIBILITIES)),
  },
  bundle: { file: text, password: text, kind: z.enum(["share", "backup"]) },
  receive: { events: z.array(z.unknown()) },
  result: { id: text },
  zoom: line,
  messages: page,
  events: page,
  lines: { n: count, ...page, asOf: maybe.count },
  summaries: { n: count, ...page },
  hasOrigins: { origins: z.array(text) },
  request: { seq: count },
  query: { name: text, input: z.optional(object) },
  verify: { head: maybe.text, from: maybe.count },
};

const SCHEMAS = new Map(Object.entries(SHAPES).map(([method, shape]) => [method, z.object(shape)]));

export function checkParameters(method: string, params: unknown): void {
  const [issue] = (SCHEMAS.get(method) ?? object).safeParse(params).error?.issues ?? [];
  if (!issue) return;
  const what =
    issue.path.length > 0 ? `\`${issue.path.join(".")}\` is missing or wrong` : "The parameters are no object";
  throw new AnnalError("usage", `${what} in this call of \`${method}\`; docs/boundary.md says what it takes.`);
}
