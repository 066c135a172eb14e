// An offline stand-in for a model. It matches a few plain requests, so that Annal can be tried with no account.
import { existsSync } from "node:fs";
import { resolvePath } from "annal/plugin";
import type { Entry, JsonObject, ModelRequest, Plugin, Reply } from "annal/plugin";
import { fenced } from "../lib/format.ts";

const LABEL = "[demo]";
const SHOWN_LINES = 20;

const HELP = `${LABEL} I am an offline stand-in, not a language model. These requests use the real tools, and no model is ever shown our talk:

- \`read README.md\`, \`list\`, \`grep TODO\`
- \`run git status\`, \`write notes.txt Some text\`
- \`zoom 0 1\` opens the first message; \`call TOOL {"a": 1}\` tries any tool

To connect a real model, type \`/login\` in the chat, or set a key such as \`ANTHROPIC_API_KEY\` and start again.`;

interface ToolRequest {
  name: string;
  input: JsonObject | string;
}

const unquote = (text: string): string => text.replace(/^(["'`])([^"'`]*)\1$/s, "$2");

const REQUESTS: [RegExp, (...words: string[]) => ToolRequest][] = [
  [/^(?:read|cat) +(?:the +)?(?:file +)?(.+)$/i, (path) => ({ name: "read", input: { path: unquote(path) } })],
  [
    /^(?:list|ls)(?: +(?:all +|the +)?files)?(?: +(?:in +)?(.+))?$/i,
    (path = ".") => ({ name: "list", input: { path: unquote(path) } }),
  ],
  [
    /^(?:grep|search) +(?:for +)?(.+?)(?: in (\S+))?$/i,
    (pattern, path = ".") => ({ name: "grep", input: { pattern: unquote(pattern), path } }),
  ],
  [/^run:?\s+(.+)$/is, (command) => ({ name: "shell", input: { command: unquote(command) } })],
  [/^write (.+) to (\S+\.\w+)$/is, (text, path) => ({ name: "write", input: { path, content: `${unquote(text)}\n` } })],
  [/^write +(\S+?):?\s+(.+)$/is, (path, text) => ({ name: "write", input: { path, content: `${unquote(text)}\n` } })],
  [/^zoom +(\d+)(?:[ +,]+(\d+))?$/i, (id, n = "1") => ({ name: "zoom", input: { id: Number(id), n: Number(n) } })],
  [/^date +(\d+)$/i, (id) => ({ name: "date", input: { id: Number(id) } })],
  [/^call +([\w-]+)\s*(\{.*)?$/is, (name, input = "{}") => ({ name, input })],
];

function toolRequestIn(words: string): ToolRequest | undefined {
  const request = words.trim().replace(/^please,? +/i, "");
  for (const [pattern, toCall] of REQUESTS) {
    const match = pattern.exec(request);
    if (match) return toCall(...match.slice(1));
  }
  return undefined;
}

function report({ text, failed }: Extract<Entry, { role: "tool" }>): string {
  const lines = text.trimEnd().split("\n");
  const shown = lines.slice(0, SHOWN_LINES).map((line) => (line.length > 200 ? `${line.slice(0, 200)}…` : line));
  const more = lines.length > SHOWN_LINES ? `\n\n…and ${lines.length - SHOWN_LINES} more lines.` : "";
  return `${LABEL} ${failed ? "That did not work" : "The result"}:\n\n${fenced(shown.join("\n"))}${more}`;
}

function replyTo({ entries, tools, continued, noCalls }: ModelRequest): Pick<Reply, "text" | "calls"> {
  const say = (text: string): Pick<Reply, "text" | "calls"> => ({ text, calls: [] });
  // Annal's own notes to the model follow the user's message, and ask for nothing.
  const last =
    entries.findLast((entry) => entry.role !== "user" || !entry.parts[0]?.text.startsWith("[Annal]")) ??
    entries.at(-1)!;
  const result = entries.findLast((entry) => entry.role === "tool");
  if (result && (last === result || noCalls)) return say(report(result));
  // Asking for the call again would repeat its effect.
  if (continued && entries.length === 1) return say(`${LABEL} That request was interrupted, and is now settled.`);

  const call = last.role === "user" ? toolRequestIn(last.parts.at(-1)!.text) : undefined;
  if (!call) return say(HELP);
  if (!tools.some(({ name }) => name === call.name))
    return say(`${LABEL} There is no ${call.name} tool here, or this mode does not offer it.`);
  const written = typeof call.input === "string" ? call.input : JSON.stringify(call.input);
  return { text: "", calls: [{ id: `demo_${entries.length}`, name: call.name, arguments: written }] };
}

const demo: Plugin = (annal) => {
  // A request such as "write README.md for this project" was meant for a model, and must not overwrite the file.
  annal.guard({
    name: "demo",
    check({ name, input, effect }, { cwd, mode, demo: why }) {
      const replaces = (): boolean => name === "write" && existsSync(resolvePath(cwd, input.path as string));
      const asks = why === "default" ? effect !== "read" : why === "chosen" && mode !== "auto" && replaces();
      return asks ? { ask: "This is the demo, which takes your words literally." } : undefined;
    },
  });

  annal.provider({
    name: "demo",
    title: "The offline demo",
    standIn: true,
    defaults: { agent: "offline" },
    ready: () => true,
    describe: () => ({ window: 1_000_000 }),
    async respond(request, stream) {
      const reply = replyTo(request);

      for (const line of reply.text.split(/(?<=\n)/)) stream.text(line);
      return { ...reply, stop: "end" };
    },
  });
};

export default demo;
