import { checkRange, chooseFormat, chunksOf } from "../../../bin/services/exporting.ts";
import { type HistoryMessage, KINDS } from "../../../core/index.ts";
import extractive from "../../../plugins/compactors/extractive/index.ts";
import documents from "../../../plugins/exporters/documents/index.ts";
import events from "../../../plugins/exporters/events.ts";
import jsonl from "../../../plugins/exporters/jsonl.ts";
import files from "../../../plugins/tools/files/index.ts";
import shell from "../../../plugins/tools/shell/index.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { scratch } from "../../support/scratch.ts";
import { call, calls } from "../../support/scripted.ts";

export async function chatOf(messages: HistoryMessage[], options: ChatOptions = {}) {
  const plugins = { documents, events, jsonl, extractive, files, shell };
  const chat = await openChat({ plugins, flags: { mode: "auto", compactor: "extractive" }, ...options });
  await chat.client.addHistory({ messages });
  if (options.summaries !== false) await chat.client.summarize();
  return chat;
}

export async function chunksFrom({ host, client }: Chat, format: string, range: { from?: number; to?: number } = {}) {
  return chunksOf(
    chooseFormat({ registry: host.registry } as any, { format }, ""),
    client,
    await checkRange(client, range),
  );
}

export async function exported(chat: Chat, format: string, range: { from?: number; to?: number } = {}) {
  let text = "";
  for await (const chunk of await chunksFrom(chat, format, range)) text += chunk as string;
  return text;
}

/** Each message names itself as `word<id>x`. */
export const numbered = (count: number): HistoryMessage[] =>
  Array.from({ length: count }, (_, id) => ({
    kind: id % 2 === 0 ? "user" : "talk",
    text: `word${id}x ${"and so on. ".repeat(id % 60)}`,
    date: new Date(Date.UTC(2026, 2, 1) + id * 600_000).toISOString(),
  }));

/** `origin` is a loopback server of the test's own. */
export const hostileTexts = (origin: string) => [
  `<script>document.title = "ran"; fetch("${origin}/script")</script>`,
  `<img src="${origin}/img" onerror="document.title = 'ran'">`,
  `</pre></code></summary></details></article></div></section><h2 id="tree">forged</h2><!--`,
  `</title></style><style>@import "${origin}/css"; body { display: none }</style><plaintext>`,
  `<meta http-equiv="refresh" content="0;url=${origin}/refresh"><iframe src="${origin}/frame"></iframe>`,
  `"><svg onload="document.title = 'ran'"><base href="${origin}/base/">`,
  `![picture](${origin}/picture.png) [![nested](${origin}/nested.png)](${origin}/outer)`,
  `[a](javascript:alert(1)) [b](JaVa&#83;cript:alert(1)) [c](data:text/html,x) <javascript:alert(1)> [d](/rooted) [e](#m0)`,
  `[quote](<${origin}/" onmouseover="alert(1)>) ![ref][x]\n\n[x]: ${origin}/reference.png`,
  '```"><script>alert(1)</script>\n<b>in a fence that never ends',
  "````\n```\n~~~\n<b>after fences</b>\n````\n`<i>`",
  "```html\n<script>alert(1)</script> \u202e\n```\n\n| <b>a</b> |\n|---|\n| `x|<i>y</i>` |",
  "<code><b>raw block</b></code> <kbd>\n\n<div>\n<u>block</u>",
  "pay \u202egpj.exe\u202c \u2066isolate\u2069 &#x202e; &rlm; \0 \x1b[31m \r \u{e0041}",
  `${"> ".repeat(5000)}<b>deep</b>`,
];

/** Every hostile text as every kind of message, as the title, and in a real call, its output and its diff. */
export async function hostileChat(origin: string) {
  const texts = hostileTexts(origin);
  const chat = await chatOf(texts.flatMap((text) => KINDS.map((kind) => ({ kind, text }))));
  const content = texts.slice(0, -1).join("\n").replace("\0", "");
  await chat.client.rename({ title: texts[3]! + texts[13]! });
  const path = '<img src=x onerror="1">.txt';
  chat.model.will(
    calls(call("write", { path, content }), call("read", { path }), call("<b>`x", { "<i>": texts[0] })),
    "Done.",
  );
  await chat.say("Write it down.");
  await chat.client.summarize();
  return chat;
}

const RETRY = `export async function retry(task, limit = 3) {
  for (let attempt = 0; ; attempt++) {
    try {
      return await task();
    } catch (error) {
      if (attempt >= limit) throw error;
    }
  }
}
`;

const TEST = `import { retry } from "./retry.mjs";
let calls = 0;
await retry(() => { calls++; throw new Error(); }).catch(() => {});
console.log(calls === 3 ? "ok: gives up after 3 attempts" : \`expected 3 attempts\\nbut there were \${calls}\`);
process.exitCode = calls === 3 ? 0 : 1;
`;

const REPLY = `## One attempt too many

The loop counted from **0**, so a \`limit\` of 3 made *four* attempts. It now stops at three:

\`\`\`js
// Three attempts, then it throws.
const receipt = await retry(() => upload("report.pdf"), 3);
\`\`\`

| limit | attempts before | attempts now |
|---|--:|--:|
| 1 | 2 | 1 |
| 3 | 4 | 3 |

1. The test passes.
2. No caller relied on the fourth attempt:
   - \`upload\` passes its own limit
   - \`sync\` uses the default

> There is still no pause between attempts. See [the notes](http://127.0.0.1:8080/notes).`;

/** A short piece of work with real tools. */
export async function codingChat(earlier: HistoryMessage[] = []) {
  const chat = await chatOf(earlier, { cwd: scratch({ "retry.mjs": RETRY, "test.mjs": TEST }) });
  await chat.client.rename({ title: "Retries in the uploader" });
  chat.model.will(
    {
      text: "I'll run the test and read the loop.",
      ...calls(call("shell", { command: "node test.mjs" }), call("read", { path: "retry.mjs" })),
    },
    call("edit", { path: "retry.mjs", old: "attempt = 0", new: "attempt = 1" }),
    call("shell", { command: "node test.mjs" }),
    REPLY,
  );
  await chat.say("The retry test fails. Fix it, and keep __limit__ at 3.");
  await chat.client.summarize();
  return chat;
}
