// Keeps what became of the offer in the project's record, which all its worktrees share.
import { type Home, projectKeyOf, type ProjectRecord } from "../../../core/index.ts";

type OfferRecord = NonNullable<ProjectRecord["otherAgents"]>;

export const recordOf = (home: Home, project: string): OfferRecord =>
  home.projects.find(projectKeyOf(project))?.otherAgents ?? {};

/** `project` is a root, or the key of another record. */
export async function updateRecord(
  home: Home,
  project: string,
  change: (held: OfferRecord) => OfferRecord,
): Promise<void> {
  await home.projects.register(project);
  await home.projects.update({ project: projectKeyOf(project) }, ({ otherAgents = {} }) => ({
    otherAgents: { ...otherAgents, ...change(otherAgents) },
  }));
}
