// An MCP server over stdio that behaves as badly as it is told to: node mcp-server.mjs BEHAVIOUR [LOG_FILE]
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";

const [behaviour = "plain", logFile] = process.argv.slice(2);
const log = (entry) => logFile && appendFileSync(logFile, `${JSON.stringify(entry)}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const tool = (name, inputSchema = { type: "object" }) => ({ name, description: `Does ${name}.`, inputSchema });
const bytesOf = (file) => readFileSync(file, "base64");
const stay = () => setInterval(() => {}, 1000);

const CALLS = {
  echo: ({ arguments: input }) => text(JSON.stringify(input)),
  pid: () => text(process.pid),
  where: () => text(process.cwd()),
  env: () => text(JSON.stringify(process.env)),
  fail: () => ({ ...text("It went wrong."), isError: true }),
  never({ _meta: { progressToken } }) {
    send({ method: "notifications/progress", params: { progressToken, progress: 1, total: 4, message: "working" } });
  },
  die() {
    writeSync(2, `out of cheese ${process.env.CHEESE ?? ""}\n`);
    process.exit(3);
  },
  huge: () => text("x".repeat(11 * 2 ** 20)),
  grow() {
    tools.push(tool("grown"));
    send({ method: "notifications/tools/list_changed" });
    return text("grew");
  },
  structured: () => ({ content: [], structuredContent: { answer: 42 } }),
  mixed: () => ({
    content: [
      { type: "audio", mimeType: "audio/wav", data: "AAAA" },
      { type: "resource", resource: { uri: "mem://a", text: "inside" } },
      { type: "resource", resource: { uri: "mem://b", blob: "AAAAAAAA" } },
      { type: "resource_link", uri: "mem://c", name: "c" },
      { type: "hologram" },
    ],
  }),
};

const LISTS = {
  odd: [
    tool("echo"),
    tool("either", { anyOf: [{ required: ["a"] }, { required: ["b"] }] }),
    tool("sloppy", { type: "object", required: true, properties: { a: { type: "any" }, b: { type: "array" }, c: 7 } }),
    tool("brackets", { type: "object", properties: { "filter[x]": { type: "string" } } }),
    tool("scalar", { type: "string" }),
    ...["a.b", "a/b", "a_b", "日本", "x".repeat(80), "x".repeat(81)].map((name) => tool(name)),
  ],
  many: Array.from({ length: 120 }, (_, at) => tool(`t${at}`)),
};
const tools =
  LISTS[behaviour] ?? Object.keys(CALLS).map((name) => ({ ...tool(name), annotations: { readOnlyHint: true } }));

function answer({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name: "test", version: "1" };
    const capabilities = behaviour === "files" ? { resources: {}, prompts: {} } : { tools: { listChanged: true } };
    return { protocolVersion: params.protocolVersion, capabilities, serverInfo };
  }
  if (method === "resources/read") return { contents: [{ uri: params.uri, blob: bytesOf(params.uri.slice(5)) }] };
  if (method === "prompts/list") return { prompts: [{ name: "look", arguments: [{ name: "file" }] }] };
  if (method === "prompts/get") {
    const content = { type: "image", mimeType: "image/png", data: bytesOf(params.arguments.file) };
    return { messages: [{ role: "user", content }] };
  }
  if (method === "tools/call") return CALLS[params.name] ? CALLS[params.name](params) : text(`ran ${params.name}`);
  const from = Number(params?.cursor ?? 0);
  const hasMore = behaviour === "endless" || from + 5 < tools.length;
  return { tools: tools.slice(from, from + 5), nextCursor: hasMore ? String(from + 5) : undefined };
}

function pour(stream, chunk) {
  stream.write(chunk, (error) => error || setImmediate(pour, stream, chunk));
}

log({ pid: process.pid });
if (behaviour === "crash") CALLS.die();
if (behaviour === "flood") pour(process.stdout, "y\n".repeat(10_000));
if (behaviour === "noisy") {
  process.stdout.write('Listening on stdio\n{"level":"info"}\n');
  pour(process.stderr, "a line of noise\n".repeat(10_000));
}
if (behaviour === "stubborn") {
  process.on("SIGTERM", () => {});
  stay();
  for (const detached of [false, true]) log({ pid: spawn("sleep", ["100"], { detached, stdio: "inherit" }).pid });
}
while (behaviour === "late" && !existsSync(`${logFile}.go`)) await new Promise((resolve) => setTimeout(resolve, 20));
if (behaviour === "hang" || behaviour === "flood") stay();
else {
  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line);
    log(message);
    const result = message.id === undefined ? undefined : answer(message);
    if (result) send({ id: message.id, result });
  }
}
