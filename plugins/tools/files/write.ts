import { expandPath, MASKED, plural, type Tool } from "annal/plugin";
import { objectSchema } from "../../lib/tool-schema.ts";
import { changingTool } from "./change.ts";
import { refuseIfStale } from "./draft.ts";
import { rewritten } from "./rewrite.ts";

interface WriteInput {
  path: string;
  content: string;
}

export const write: Tool<WriteInput> = {
  name: "write",
  description: "Create a file, with its folders, or replace all of one. To change a part, use edit.",
  input: objectSchema(["path", "content"], {
    path: { type: "string", minLength: 1, description: "File in the working directory" },
    content: { type: "string", description: "The whole text" },
  }),
  display: { kind: "edit", output: "hunks", about: ({ path }) => ({ paths: [path] }) },
  changes: ({ path }) => [expandPath(path)],
  // These calls create, replace, move or delete a file. A plugin's tool that declares its changes may do any of that.
  overlaps({ name, input, changes = [] }) {
    if (name === "patch") return (input.changes as { action: string }[]).some(({ action }) => action !== "edit");
    return name !== "edit" && changes.length > 0;
  },
  ...changingTool<WriteInput>(async ({ path, content }, draft) => {
    const file = await draft.open(path);
    const { name, before, seen } = file;
    const masked = before && content.includes(MASKED) ? draft.masked(file) : undefined;
    const text = masked?.hasSecrets ? masked.unmaskWhole(content) : content;
    const bytes = before ? rewritten(name, before.bytes, text) : Buffer.from(text);
    if (before?.bytes.equals(bytes)) {
      file.stale = false;
      const kept = " Its line endings, encoding and byte order mark are kept; change those with shell.";
      return `${name} already has this content.${bytes.equals(Buffer.from(text)) ? "" : kept}`;
    }
    refuseIfStale(file);
    draft.setBytes(file, bytes);
    const report = `${before ? "Replaced" : "Created"} ${name} (${plural(bytes.length, "byte")}).`;
    return before && !seen ? `${report} It held ${plural(before.size, "byte")} that you had not read.` : report;
  }),
};
