// Finds what a session holds of the main chat, which whoever is given the session can read.
import { type Client, paged, plural, type SessionEvent } from "../../core/index.ts";
import { MAIN_PREFIX } from "../../plugins/lib/main-chat.ts";

function piecesIn({ type, body }: SessionEvent): { lines?: number; excerpts?: number } {
  if (type === "borrowed") return { lines: body.lines.filter((line) => !Array.isArray(line)).length };
  if (type === "context" || type === "context.continued")
    return { excerpts: body.recalled?.filter(({ session }) => session).length };
  if (type !== "message") return {};
  const isZoom = body.call?.name === "zoom" && /"chat"\s*:\s*"main"/.test(body.text);
  const isFound = body.result?.name === "recall" && new RegExp(`${MAIN_PREFIX}\\d`).test(body.text);
  return { excerpts: Number(isZoom || isFound) };
}

/** A sentence on that text, or undefined if there is none. It reads the whole journal. */
export async function describeBorrowed(client: Client): Promise<string | undefined> {
  let [lines, excerpts] = [0, 0];
  for await (const page of paged(client.events, 0, (await client.status()).events)) {
    for (const found of page.map(piecesIn)) {
      lines += found.lines ?? 0;
      excerpts += found.excerpts ?? 0;
    }
  }
  const held = [lines > 0 && `${plural(lines, "line")} of its memory`, excerpts > 0 && plural(excerpts, "excerpt")];
  return lines + excerpts > 0
    ? `This session holds text of the project's main chat: ${held.filter(Boolean).join(", and ")}.`
    : undefined;
}
