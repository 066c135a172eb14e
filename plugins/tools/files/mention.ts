// Sends the file or folder that the user names with `@`, as `read` or `list` would show it.
import {
  type MentionFacts,
  messageOf,
  type PluginApi,
  type PluginContext,
  resolvePath,
  statOf,
  quietly,
} from "annal/plugin";
import { mayHoldSecrets } from "../../lib/prompt-files.ts";
import { isBinary } from "./binary.ts";
import { MAX_FILE_BYTES, readContent } from "./content.ts";
import { listEntries } from "./list.ts";
import { readPage } from "./read.ts";
import { isInFolders, regularFile, type ResolvedPath, withResolvedPath } from "./resolve-path.ts";
import { noteSeen } from "./seen.ts";

/** Such as `a.ts:10`, `a.ts:10-20` or `a.ts#L10-L20`. */
const WITH_LINES = /^(.+?)(?::|#L?)([1-9]\d{0,8})(?:-L?([1-9]\d{0,8}))?$/;
/** Room for the tags around the text. */
const TAG_BYTES = 300;

type Context = PluginContext & MentionFacts;
type Request = { path: string; offset?: number; limit?: number };
type Sent = { session: string; input: string; path: string; digest: string };

/** Undefined if nothing has that name, as with `@someone`. */
function requestOf(word: string, cwd: string): (Request & { isFolder: boolean }) | undefined {
  const [, name, from, to] = WITH_LINES.exec(word) ?? [];
  const lines = { offset: Number(from), ...(to && { limit: Math.max(1, Number(to) - Number(from) + 1) }) };
  for (const request of [{ path: word }, ...(name ? [{ path: name, ...lines }] : [])]) {
    const stats = quietly(() => statOf(resolvePath(cwd, request.path)));
    if (stats) return { ...request, isFolder: stats.isDirectory() };
  }
  return undefined;
}

export function addFileMentions(annal: PluginApi): void {
  /** A file counts as read only once a turn has taken its message, which may wait behind work on the same file. */
  let waiting: Sent[] = [];

  async function show(target: ResolvedPath, request: Request, context: Context): Promise<string> {
    const stats = regularFile(target);
    if (context.expanded && mayHoldSecrets(target.name)) throw new Error("It may hold secrets.");
    const content = stats.size <= MAX_FILE_BYTES ? await readContent(target.path, stats) : undefined;
    if (content && !isBinary(content.bytes)) context.secrets.learn(target.path, content.bytes.toString());
    const text = await readPage(target, content, request, context);
    waiting.push({
      session: context.session,
      input: context.input,
      path: target.path,
      digest: content?.digest ?? "too large",
    });
    return text;
  }

  annal.mention({
    name: "files",
    async expand(word, given) {
      const found = requestOf(word, given.cwd);
      if (!found) return undefined;
      const { isFolder, ...request } = found;
      const tag = isFolder ? "folder" : "file";
      const context = { ...given, resultBytes: given.resultBytes - TAG_BYTES };
      // A link in the project may lead anywhere, and to type its name is no yes to that.
      const namesElsewhere = given.typed && !isInFolders(given.folders, resolvePath(given.cwd, request.path));
      try {
        const objection = await given.objectionTo(isFolder ? "list" : "read", request);
        if (objection && (objection.blocks || !given.typed)) throw new Error(objection.reason);
        const text = await withResolvedPath(request.path, { ...context, mayRead: () => namesElsewhere }, (target) =>
          isFolder ? listEntries(target, context) : show(target, request, context),
        );
        return { text: `<${tag} path=${JSON.stringify(request.path)}>\n${text}\n</${tag}>` };
      } catch (error) {
        given.notify(`Only the name of @${word} is sent. ${messageOf(error)}`);
        return undefined;
      }
    },
  });

  annal.on("step", async (context) => {
    const { session, turn, messages } = context;
    for (
      let id = messages.count() - 1;
      id >= (turn ?? Infinity) && waiting.some((each) => each.session === session);
      id--
    ) {
      const { input } = messages.get(id);
      const taken = waiting.filter((each) => each.session === session && each.input === input);
      waiting = waiting.filter((each) => !taken.includes(each));
      for (const { path, digest } of taken) await noteSeen(context, path, digest);
    }
  });
  annal.on(
    "event",
    ({ type, body }) => {
      const ended = type === "input.withdrawn" ? [body.input] : type === "turn.ended" ? body.inputs : [];
      waiting = waiting.filter(({ input }) => !ended.includes(input));
    },
    ["input.withdrawn", "turn.ended"],
  );
}
