import { expandPath, messageOf, plural, type Tool } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import { changingTool } from "./change.ts";
import { type Draft, type DraftFile, refuseIfStale } from "./draft.ts";
import { planEdit } from "./edit.ts";

const MAX_CHANGES = 200;
const MAX_NAMED_PROBLEMS = 5;

/** The fields that each action needs, and those that it may have. */
const FIELDS = {
  add: { needs: ["content"], may: [] },
  edit: { needs: ["old", "new"], may: ["all"] },
  delete: { needs: [], may: [] },
  move: { needs: ["to"], may: [] },
} satisfies Record<string, Record<"needs" | "may", string[]>>;

interface Change {
  action: keyof typeof FIELDS;
  path: string;
  content?: string;
  old?: string;
  new?: string;
  all?: boolean;
  to?: string;
}

const pathsOf = ({ action, path, to }: Change): string[] => (action === "move" && to ? [path, to] : [path]);

export const patch: Tool<{ changes: Change[] }> = {
  name: "patch",
  description:
    "Add, edit, delete and move files in one call, which is applied whole or not at all. " +
    "Changes apply in order, each to the result of those before, so a file may have several.",
  // One flat object for every action, since some providers refuse a schema with alternatives.
  input: objectSchema(["changes"], {
    changes: {
      type: "array",
      minItems: 1,
      maxItems: MAX_CHANGES,
      items: objectSchema(["action", "path"], {
        action: { type: "string", enum: Object.keys(FIELDS) },
        path: { type: "string", minLength: 1, description: "File in the working directory" },
        content: { type: "string", description: "add: the new file's whole text" },
        old: { type: "string", description: "edit: exact text that matches once" },
        new: { type: "string", description: "edit: text to put in its place" },
        all: { type: "boolean", description: "edit: replace every match" },
        to: { type: "string", description: "move: the new path, which must be free" },
      }),
    },
  }),
  display: { kind: "edit", output: "none", about: ({ changes }) => ({ paths: changes.map(({ path }) => path) }) },
  changes: ({ changes }) => [...new Set(changes.flatMap(pathsOf).map(expandPath))],
  ...changingTool(planPatch),
};

/** Continues after a problem, so that the model can fix several at once. */
async function planPatch({ changes }: { changes: Change[] }, draft: Draft): Promise<string> {
  const reports: string[] = [];
  const problems: string[] = [];
  const spoiled = new Set<string>();
  for (const [at, change] of changes.entries()) {
    const paths = pathsOf(change);
    try {
      if (!paths.some((path) => spoiled.has(path))) {
        reports.push(await planChange(change, draft));
        continue;
      }
    } catch (error) {
      if (problems.push(`Change ${at + 1}: ${messageOf(error)}`) === MAX_NAMED_PROBLEMS) break;
    }
    for (const path of paths) spoiled.add(path);
  }
  if (problems.length === 0) return reports.join("\n");
  throw new Error([...problems, "No file was changed; mend the patch and send all of it again."].join("\n"));
}

async function planChange(change: Change, draft: Draft): Promise<string> {
  checkFields(change);
  const { action, path } = change;
  if (action === "edit") return planEdit({ ...change, old: change.old!, new: change.new! }, draft);
  const file = await draft.open(path, { followLink: action === "add" });
  if (action === "add") {
    if (file.after) throw new Error(`${file.name} already exists; edit it, or delete it first.`);
    const bytes = Buffer.from(change.content!);
    draft.setBytes(file, bytes);
    return `Created ${file.name} (${plural(bytes.length, "byte")}).`;
  }
  if (!file.after) throw new Error(`${file.name} does not exist; use list to find the right path.`);
  if (action === "move") return planMove(file, await draft.open(change.to!, { followLink: false }), draft);
  refuseIfStale(file);
  Object.assign(file, { after: undefined, from: undefined });
  return `Deleted ${file.name}.`;
}

function planMove(source: DraftFile, target: DraftFile, draft: Draft): string {
  if (source === target)
    throw new Error(`${source.name} would be moved onto itself; to change only its case, use shell.`);
  if (target.after) throw new Error(`${target.name} already exists; choose another name, or delete it first.`);
  const { after, seen, stale, from = source.before && source.path } = source;
  Object.assign(source, { after: undefined, from: undefined, stale: false });
  Object.assign(target, { from, seen, stale });
  draft.setContent(target, after!);
  return `Moved ${source.name} to ${target.name}.`;
}

/** Some models fill in every field, so an empty one that does not belong is passed over. */
function checkFields({ action, path: _path, ...given }: Change): void {
  const { needs, may }: Record<"needs" | "may", string[]> = FIELDS[action];
  const missing = needs.find((field) => !(field in given) || (field === "to" && !given.to));
  if (missing) throw new Error(`${action} needs ${missing}.`);
  const extra = Object.entries(given).find(([field, value]) => value && ![...needs, ...may].includes(field));
  if (extra) throw new Error(`${action} takes no ${extra[0]}; make that a change of its own.`);
}
