// `npm run record -- NAME` keeps what this build stores in test/fixtures/releases/NAME, for every later one to open.
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type AnthropicServer, call } from "../support/anthropic-server.ts";
import { Annal } from "../support/cli.ts";
import { cleanUp, scratch, until, writeFiles } from "../support/scratch.ts";
import { history, jsonLines, served } from "../support/served.ts";
import { contentOf, PASSWORD, RELEASES } from "./release.ts";
import { png } from "../support/media.ts";

const PROJECT = {
  "AGENTS.md": "Answer briefly.\n",
  "greeting.txt": "hello\n",
  "shot.png": png(8, 8),
  "old.jsonl": jsonLines(history(24).map((message) => ({ ...message, date: "2025-03-01T10:00:00Z" }))),
};

const shell = (command: string) => call("shell", { command });

async function workWithTools(annal: Annal, server: AnthropicServer) {
  server.will(
    call("plan", { goal: "Greet", steps: [{ text: "Edit the file" }] }),
    call("read", { path: "greeting.txt" }),
    call("edit", { path: "greeting.txt", old: "hello", new: "héllo 世界" }),
    call("ask", { question: "Which colour?", choices: ["red", "blue"] }),
    shell("touch made"),
    "The greeting is edited.",
  );
  await annal.pipe("edit the greeting\n/answer 2\n/approve always\n");

  server.will({ status: 529 }, call("delegate", { tasks: ["count the files"] }), "Four.", "The child says four.");
  await annal.ok("run", "-c", "--mode", "auto", "ask a child");

  server.will(call("list"), "That was the limit.");
  await annal.ok("run", "-c", "--max-turns", "1", "go past the limit");
}

async function beReviewed(annal: Annal, server: AnthropicServer) {
  const { compactor } = server;
  await annal.ok("config", "set", "reviewer", "anthropic/claude-opus-5-6");
  server.compactor = JSON.stringify({ reason: "It only prints.", verdict: "approve" });
  server.will(shell("echo reviewed"), "It printed.");
  await annal.ok("run", "-c", "--compactor", "extractive", "print a word");
  server.compactor = compactor;
}

/** Returns the side session. */
async function useMemory(annal: Annal, server: AnthropicServer) {
  await annal.ok("remember", "Never shout.");
  server.will("It is a small square.", "Still a square.", "The greeting, from beside.");
  await annal.ok("run", "-c", "what is in @shot.png and @greeting.txt");
  await annal.ok("run", "-c", "and now?");
  const before = await annal.json("list");
  await annal.pipe("/new --side\nwhat was edited?\n");
  return (await annal.json("list")).find(({ session }) => before.every((each) => each.session !== session)).session;
}

async function erase(annal: Annal, server: AnthropicServer, remote: string) {
  server.will(call("delegate", { tasks: ["try the code orchid-4471"] }), "It opens.", "The code works.");
  await annal.ok("run", "-c", "--mode", "auto", "the door code is orchid-4471");
  await annal.ok("sync", "push", remote);
  const { status, stderr } = await annal.pipe("orchid-4471", "erase", "--yes");
  if (status !== 0) throw new Error(stderr);
}

async function crash(annal: Annal, server: AnthropicServer) {
  server.will(shell("touch started; sleep 60"), "It is taken as done.");
  const running = annal.start("run", "-c", "--mode", "auto", "wait a minute");
  await until(() => existsSync(join(annal.cwd, "started")));
  running.child.kill("SIGKILL");
  await running.finished;
  await annal.ok("resolve", "done");
  await annal.ok("run", "-c");
}

async function record(folder: string) {
  const { server, annal } = await served(PROJECT, { ANNAL_PASSWORD: PASSWORD });
  writeFiles(annal.cwd, { ".annalrc.json": '{ "maxTurns": 50 }' });
  await annal.ok("trust");
  await annal.pipe("sk-made-up-for-the-fixture\n", "login", "openrouter");
  await annal.ok("config", "set", "model", "anthropic/claude-sonnet-5-6");

  // A session that began on another machine is the only kind that is ever adopted.
  const elsewhere = new Annal({}, { ANNAL_PASSWORD: PASSWORD });
  await elsewhere.ok("run", "-c", "--model", "demo", "list");
  await elsewhere.ok("backup", join(annal.cwd, "first.bundle"));
  const { session } = await annal.json("import", "first.bundle");

  await annal.ok("rename", "Every event");
  await annal.ok("set", "reasoning", "low");
  await annal.ok("import", "old.jsonl", "--yes");
  await workWithTools(annal, server);
  await beReviewed(annal, server);
  await crash(annal, server);
  await annal.ok("cancel", (await annal.ok("submit", "never mind")).trim());
  await annal.ok("import", "greeting.txt", "--yes");
  await annal.ok("config", "set", "view", '{ "high": 8000, "low": 4000 }');
  await annal.ok("compact");
  await annal.ok("recall", "greeting");
  const side = await useMemory(annal, server);
  const remote = scratch();
  await erase(annal, server, remote);
  for (const visibility of ["private", "public"])
    await annal.ok("fork", "--session", session, "--visibility", visibility, "--title", `A ${visibility} fork`);

  const contents = [];
  for (const each of await annal.json("list")) contents.push(await contentOf(annal, each.session));
  await annal.ok("sync", "push", remote, "--session", session);
  const link = await annal.ok("sync", "link", "--write", "--session", session);

  const isKept = (path: string) => !/^(LOCK|LOG(\.old)?|run|cache)$/.test(basename(path));
  cpSync(annal.home, join(folder, "home"), { recursive: true, filter: isKept });
  cpSync(remote, join(folder, "remote"), { recursive: true });
  await annal.ok("backup", join(folder, "chat.bundle"), "--session", session);
  await annal.ok("export", "--format", "events", "--output", join(folder, "chat.events"), "--session", session);
  await annal.ok("export", "--format", "events", "--output", join(folder, "side.events"), "--session", side, "--yes");
  writeFileSync(
    join(folder, "expected.json"),
    `${JSON.stringify({ session, link: link.trim(), contents }, null, 1)}\n`,
  );
}

const [, , name] = process.argv;
if (!name || existsSync(join(RELEASES, name))) throw new Error("Name a release that has not been recorded yet.");
await record(join(RELEASES, name)).finally(cleanUp);
