import { type Home, quietly, repositoryAt } from "../../core/index.ts";

/** Whether showing or restoring the session must leave the project's chat as it is. Only `annal use` replaces a main chat with a side session. */
export function staysBeside(home: Home, project: string, session: string): boolean {
  const hasMainChat = !repositoryAt(project)?.worktree && quietly(() => home.current(project)) !== undefined;
  return hasMainChat && home.list([session])[0]?.side === true;
}
