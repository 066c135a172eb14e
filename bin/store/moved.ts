// A project is known by its path, so a folder that is moved or renamed leaves its chat behind.
import { existsSync } from "node:fs";
import { AnnalError, type Home, oneLine, type SessionInfo } from "../../core/index.ts";
import { shortId } from "../../tui/format.ts";
import { isLocked } from "../attach/sessions.ts";

const hasLostItsFolder = ({ project }: SessionInfo): boolean => project !== undefined && !existsSync(project);

/** For a project that has no chat: how to take up the latest one that was left behind, if there is any. */
export function offerOfLeftChat(home: Home): string | undefined {
  const left = home.list().find((info) => hasLostItsFolder(info) && home.current(info.project!) === info.session);
  if (!left?.messages) return undefined;
  const command = `annal use ${shortId(left.session)}`;
  return `The folder ${oneLine(left.project!)} is gone. If this is that project, \`${command}\` brings its chat here.`;
}

/** Makes a session the project's chat. One whose folder is gone is listed under this project from then on. */
export async function useSession(home: Home, project: string, id: string): Promise<void> {
  if (home.list().some((info) => info.session === id && hasLostItsFolder(info))) {
    const session = await home.open(id).catch((error: unknown) => {
      if (!isLocked(error)) throw error;
      throw new AnnalError("locked", `Session ${shortId(id)} is open; close it, and then run this again.`);
    });
    await session.moveTo(project).finally(() => session.close());
  }
  await home.setCurrent(project, id);
}
