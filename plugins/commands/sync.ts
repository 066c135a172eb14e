import { AnnalError, type LocalCommand, type LocalContext } from "annal/plugin";
import { parseArguments } from "../lib/arguments.ts";
import { describeSync, describeTransfer } from "../lib/sync-reports.ts";

type Flags = NonNullable<LocalContext["flags"]>;

const USAGE = "/sync, /sync push [URL], /sync pull, /sync link [--write], /sync skip or /sync forget URL";
const WRITE_LINK_WARNING = "Whoever has this link can read and write the session. Keep it like a password.";
const SKIPPED = "The chat goes on without what is missing. If that still arrives, both histories are kept.";

const FLAGS: Record<string, Record<string, "boolean">> = {
  push: { check: "boolean", yes: "boolean" },
  link: { write: "boolean" },
};

/** Parses a slash command's arguments into what the shell would give. */
function flagsIn(args: string): Flags {
  const action = args.split(/\s/)[0] || "status";
  const { words, flags } = parseArguments(`/sync ${action}`, args, FLAGS[action] ?? {}, USAGE);
  const target = words.slice(1).join(" ") || undefined;
  if (action === "pull" && target) throw new AnnalError("usage", "Pull a link from the shell, with `annal sync pull`.");
  if ((target ? ["push", "forget"] : ["status", "push", "pull", "link", "skip"]).includes(action))
    return { ...flags, action, target };
  throw new AnnalError("usage", `Write it as ${USAGE}.`);
}

export const SYNC_COMMAND: LocalCommand = {
  name: "sync",
  usage: "[ACTION]",
  description: "Show the remotes, or push [URL], pull, link, skip, forget URL",
  choices: ["status", "push", "pull", "link", "skip", "forget"],
  cli: {
    usage: "[action] [target]",
    description: "Carry a session between machines: push [URL], link, pull [LINK], status, skip, forget URL",
    positionals: {
      action: { type: "string", describe: "push, link, pull, status (the default), skip or forget" },
      target: {
        type: "string",
        describe: "A relay's URL or a folder; for pull, a link, or - to read it from standard input",
      },
    },
    flags: {
      write: { type: "boolean", describe: "link: for your own machines, with the writer key" },
      check: { type: "boolean", describe: "push: read all that a remote holds, and send whatever it lost" },
      follow: { type: "boolean", describe: "pull: go on, and print each new message" },
      from: { type: "string", describe: "pull: use this remote in place of the link's" },
    },
    example: ["annal sync push wss://relay.example", "Push now, and from then on whenever the chat is idle"],
  },
  async run(args, { client, flags, note }) {
    const { action = "status", target, check, write, yes } = flags ?? flagsIn(args);
    const url = target as string | undefined;
    const withSession = async (json: object): Promise<object | undefined> =>
      flags && { session: (await client.status()).session, ...json };
    if (action === "status") {
      const { status } = await client.sync({ action });
      const { remotes = [], unpushed = 0, missing = 0 } = status ?? {};
      return { text: describeSync(status), json: await withSession({ remotes, unpushed, missing }) };
    }
    if (action === "link") {
      const result = await client.sync({ action, write: write === true });
      if (!flags && write) return `${result.link}\n${WRITE_LINK_WARNING}`;
      return {
        text: result.link!,
        json: result,
        remark: write && process.stdout.isTTY ? WRITE_LINK_WARNING : undefined,
      };
    }
    if (action === "skip" || action === "forget") {
      await client.sync(action === "skip" ? { action } : { action, url: url! });
      const text = action === "skip" ? SKIPPED : `Forgot ${url}.${flags ? " What it holds stays there." : ""}`;
      return flags ? note(text) : text;
    }
    const result = await client.sync(
      action === "push" ? { action, url, check: check === true, confirmed: yes === true } : { action: "pull" },
    );
    if (result.question) return `${result.question} If so, enter /sync push ${url} --yes`;
    return { text: describeTransfer(result), json: await withSession(result) };
  },
};
