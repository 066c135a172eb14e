import type { ModelInfo, ModelRequest, Plugin, Reply, ReplyStream } from "../../core/index.ts";

/** A reply's text, a part of a reply, an error to throw, or a function that gives one of those. */
export type Step = Scripted | ((request: ModelRequest, stream: ReplyStream) => Scripted | Promise<Scripted>);
type Scripted = string | Partial<Reply> | Error;

let callCount = 0;

export function call(name: string, input: unknown = {}) {
  const written = typeof input === "string" ? input : JSON.stringify(input);
  return { calls: [{ id: `call_${++callCount}`, name, arguments: written }] };
}

export function calls(...each: ReturnType<typeof call>[]) {
  return { calls: each.flatMap((one) => one.calls) };
}

/** Everything that the model reads in a request, after the system prompt. */
export function textOf({ entries }: Pick<ModelRequest, "entries">) {
  return entries
    .map((entry) => (entry.role === "user" ? entry.parts.map(({ text }) => text).join("") : entry.text))
    .join("\n");
}

/** A provider that plays `steps`, and then `otherwise`. */
export class ScriptedModel {
  steps: Step[] = [];
  otherwise: Step = "ok";
  requests: ModelRequest[] = [];
  info: ModelInfo = { window: 1_000_000 };
  /** Set it before the chat opens. */
  webSearch?: { price?: number };
  /** Has the plugin ask for these to be masked. */
  mask!: (...secrets: string[]) => void;

  constructor(readonly name = "scripted") {}

  will(...steps: Step[]) {
    this.steps.push(...steps);
    return this;
  }

  get last() {
    return this.requests.at(-1)!;
  }

  plugin: Plugin = (annal) => {
    this.mask = (...secrets) => secrets.forEach(annal.mask);
    annal.provider({
      name: this.name,
      defaults: { agent: "model" },
      ready: () => true,
      webSearch: this.webSearch,
      describe: () => this.info,
      respond: async (request, stream) => {
        this.requests.push(structuredClone(request));
        const step = this.steps.shift() ?? this.otherwise;
        const played = typeof step === "function" ? await step(request, stream) : step;
        if (played instanceof Error) throw played;
        const reply: Reply = {
          text: "",
          calls: [],
          stop: "end",
          ...(typeof played === "string" ? { text: played } : played),
        };
        stream.text(reply.text);
        return reply;
      },
    });
  };
}
