// Tests of the real sandbox, which are left out where bubblewrap cannot start.
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import sandbox from "../../plugins/tools/sandbox/index.ts";
import { openTools } from "../plugins/tools/open-tools.ts";
import type { ChatOptions } from "./chat.ts";
import { afterTest, keepHomes, scratch } from "./scratch.ts";

const PROBE = "--unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc nsenter --version".split(" ");

/** With ANNAL_TEST_SANDBOX set, as in CI, a sandbox that cannot start fails the tests instead. */
export function describeSandboxed(title: string, tests: () => void) {
  if (process.env.ANNAL_TEST_SANDBOX || spawnSync("bwrap", PROBE).status === 0) {
    return describe(title, () => {
      // The sandbox has a /dev of its own, so a home in /dev/shm would be hidden even if Annal forgot to hide it.
      beforeEach(() => keepHomes("on disk"));
      tests();
    });
  }
  console.warn(`Left out, since bubblewrap cannot start here: the tests of ${title}.`);
  return describe.skip(title, tests);
}

/** Changes this process's variables for one test. */
export function setVariables(variables: Record<string, string | undefined>) {
  const set = (name: string, value?: string) =>
    value === undefined ? delete process.env[name] : (process.env[name] = value);
  for (const [name, value] of Object.entries(variables)) {
    const before = process.env[name];
    afterTest(() => set(name, before));
    set(name, value);
  }
}

export const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", args, {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
    env: { PATH: process.env.PATH, HOME: "/nonexistent" },
  });

export function commitAll(cwd: string) {
  git(cwd, "init", "-q", "-b", "main");
  git(cwd, "config", "user.name", "tester");
  git(cwd, "config", "user.email", "tester@example.org");
  git(cwd, "add", "-A");
  git(cwd, "commit", "-qm", "first", "--allow-empty");
  return cwd;
}

/** A server of the user's, on a loopback port or a socket's path. */
export async function serve(listener: RequestListener, path?: string) {
  const server = createServer(listener);
  await once(path ? server.listen(path) : server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** A chat in `review` mode with the sandbox, for a user with a scratch home. Its questions get `answers`, and then no. */
export async function openSandboxed(cwd: string, options: ChatOptions & { env?: Record<string, string> } = {}) {
  const user = options.env?.HOME ?? scratch();
  const noProxy = Object.keys(process.env)
    .filter((name) => /_proxy$|^XDG_/i.test(name))
    .map((name) => [name, undefined]);
  setVariables({ ...Object.fromEntries(noProxy), ANNAL_SANDBOX: undefined, HOME: user, ...options.env });
  const chat = await openTools(
    {},
    { cwd, flags: {}, attended: true, ...options, plugins: { sandbox, ...options.plugins } },
  );
  const answers: string[] = [];
  const asked: string[] = [];
  const seen = new Set<string>();
  chat.client.subscribe((notification) => {
    for (const { id, title } of notification.type === "questions" ? notification.questions : []) {
      if (seen.has(id)) continue;
      seen.add(id);
      asked.push(title);
      void chat.client.answer({ question: id, choice: answers.shift() ?? "no" });
    }
  });
  return {
    ...chat,
    user,
    answers,
    asked,
    run: (command: string, needs?: object) => chat.use("shell", { command, needs }),
    /** How the last command ran. */
    ran: async () => (await chat.events("call.started")).at(-1).body.sandbox,
  };
}
