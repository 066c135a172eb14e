import { AnnalError, type Client, formatCount, type SyncResult, type SyncStatus } from "../../core/index.ts";
import { localTime, plural, table } from "../format.ts";
import { parseArguments } from "./arguments.ts";
import type { SlashCommand } from "./registry.ts";

export const WRITE_LINK_WARNING = "Whoever has this link can read and write the session. Keep it like a password.";

export const SKIPPED = "The chat goes on without what is missing. If that still arrives, both histories are kept.";

const WAY = "/sync, /sync push [URL], /sync pull, /sync link [--write], /sync skip or /sync forget URL";

export function describeSync(sync: SyncStatus | undefined): string {
  if (!sync) return "This session is not synced; `annal sync push URL` starts that.";
  const rows = sync.remotes.map(({ url, events, synced, problem }) => [
    url,
    plural(events, "event"),
    problem ?? (synced ? `reached ${localTime(synced)}` : "not reached yet"),
  ]);
  const remarks = [
    sync.unpushed > 0 && `Not pushed yet: ${plural(sync.unpushed, "event")}.`,
    sync.missing > 0 && `Known to exist, and not here: ${plural(sync.missing, "event")}.`,
  ];
  return [table(rows), ...remarks.filter(Boolean)].join("\n");
}

export function describeTransfer({ sent, received = 0 }: SyncResult): string {
  const pushed =
    sent === undefined ? [] : [sent > 0 ? `Pushed ${plural(sent, "event")}.` : "There was nothing new to push."];
  if (received > 0) return [`Pulled ${plural(received, "event")}.`, ...pushed].join(" ");
  return pushed[0] ?? "There was nothing new to pull.";
}

/** For the status line. */
export function summarizeSync({ doing, progress, unpushed, missing, remotes }: SyncStatus): {
  text: string;
  bad: boolean;
} {
  if (doing !== "nothing") {
    const { done = 0, total = 0, waiting } = progress ?? {};
    const extent = total > 0 ? `${Math.floor((100 * done) / total)}%` : formatCount(done);
    return { text: [doing, done > 0 && extent, waiting && "(waiting)"].filter(Boolean).join(" "), bad: false };
  }
  if (remotes.some(({ problem }) => problem)) return { text: "sync failed", bad: true };
  if (missing > 0) return { text: "sync incomplete", bad: true };
  return { text: unpushed > 0 ? "not pushed" : "synced", bad: false };
}

async function push(client: Client, url: string | undefined, check: boolean, confirmed: boolean): Promise<string> {
  const result = await client.sync({ action: "push", url, check, confirmed });
  return result.question ? `${result.question} If so, enter /sync push ${url} --yes` : describeTransfer(result);
}

const FLAGS: Record<string, Record<string, "boolean">> = {
  push: { check: "boolean", yes: "boolean" },
  link: { write: "boolean" },
};

export const SYNC_COMMANDS: SlashCommand[] = [
  {
    name: "sync",
    usage: "[ACTION]",
    description: "Show the remotes, or push [URL], pull, link, skip, forget URL",
    choices: ["status", "push", "pull", "link", "skip", "forget"],
    async run(args, { client }) {
      const action = args.split(/\s/)[0] || "status";
      const { words, flags } = parseArguments(`/sync ${action}`, args, FLAGS[action] ?? {}, WAY);
      const url = words.slice(1).join(" ") || undefined;
      if (action === "push") return push(client, url, flags.check === true, flags.yes === true);
      if (action === "forget" && url) return client.sync({ action, url }).then(() => `Forgot ${url}.`);
      if (action === "pull" && url)
        throw new AnnalError("usage", "Pull a link from the shell, with `annal sync pull`.");
      if (url || !["status", "pull", "link", "skip"].includes(action))
        throw new AnnalError("usage", `Write it as ${WAY}.`);
      if (action === "status") return describeSync((await client.sync({ action })).status);
      if (action === "pull") return describeTransfer(await client.sync({ action }));
      if (action === "skip") return client.sync({ action }).then(() => SKIPPED);
      const { link } = await client.sync({ action: "link", write: flags.write === true });
      return flags.write ? `${link}\n${WRITE_LINK_WARNING}` : link;
    },
  },
];
