import { AnnalError, type LocalCommand, type Methods } from "annal/plugin";
import { parseArguments } from "../lib/arguments.ts";
import { SKIPPED, describeSync, describeTransfer, WRITE_LINK_WARNING } from "../lib/sync-reports.ts";

const USAGE = "/sync, /sync push [URL], /sync pull, /sync link [--write], /sync skip or /sync forget URL";

async function push(client: Methods, url: string | undefined, check: boolean, confirmed: boolean): Promise<string> {
  const result = await client.sync({ action: "push", url, check, confirmed });
  return result.question ? `${result.question} If so, enter /sync push ${url} --yes` : describeTransfer(result);
}

const FLAGS: Record<string, Record<string, "boolean">> = {
  push: { check: "boolean", yes: "boolean" },
  link: { write: "boolean" },
};

export const SYNC_COMMAND: LocalCommand = {
  name: "sync",
  usage: "[ACTION]",
  description: "Show the remotes, or push [URL], pull, link, skip, forget URL",
  choices: ["status", "push", "pull", "link", "skip", "forget"],
  async run(args, { client }) {
    const action = args.split(/\s/)[0] || "status";
    const { words, flags } = parseArguments(`/sync ${action}`, args, FLAGS[action] ?? {}, USAGE);
    const url = words.slice(1).join(" ") || undefined;
    if (action === "push") return push(client, url, flags.check === true, flags.yes === true);
    if (action === "forget" && url) return client.sync({ action, url }).then(() => `Forgot ${url}.`);
    if (action === "pull" && url) throw new AnnalError("usage", "Pull a link from the shell, with `annal sync pull`.");
    if (url || !["status", "pull", "link", "skip"].includes(action))
      throw new AnnalError("usage", `Write it as ${USAGE}.`);
    if (action === "status") return describeSync((await client.sync({ action })).status);
    if (action === "pull") return describeTransfer(await client.sync({ action }));
    if (action === "skip") return client.sync({ action }).then(() => SKIPPED);
    const { link } = await client.sync({ action: "link", write: flags.write === true });
    return flags.write ? `${link}\n${WRITE_LINK_WARNING}` : link;
  },
};
