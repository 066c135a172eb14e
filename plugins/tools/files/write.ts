import { formatCount, type Tool } from "../../../core/index.ts";
import { changingTool } from "./change.ts";
import { refuseIfStale } from "./draft.ts";

interface WriteInput {
  path: string;
  content: string;
}

export const write: Tool<WriteInput> = {
  name: "write",
  description: "Create a file, with its folders, or replace all of one. To change a part, use edit.",
  input: {
    type: "object",
    properties: {
      path: { type: "string", minLength: 1, description: "File in the working directory" },
      content: { type: "string", description: "The whole text" },
    },
    required: ["path", "content"],
    additionalProperties: false,
  },
  changes: ({ path }) => [path],
  ...changingTool<WriteInput>(async ({ path, content }, draft) => {
    const file = await draft.open(path);
    const { name, before, seen } = file;
    const bytes = Buffer.from(content);
    if (before?.bytes.equals(bytes)) {
      file.stale = false;
      return `${name} already has this content.`;
    }
    refuseIfStale(file);
    draft.setBytes(file, bytes);
    const report = `${before ? "Replaced" : "Created"} ${name} (${formatCount(bytes.length)} bytes).`;
    return before && !seen ? `${report} It held ${formatCount(before.size)} bytes that you had not read.` : report;
  }),
};
