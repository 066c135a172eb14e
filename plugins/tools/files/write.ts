import { formatCount, type Tool } from "../../../core/index.ts";
import { changingTool, encode } from "./change.ts";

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
  ...changingTool<WriteInput>(({ path, content }, { name }, before) => {
    if (path.endsWith("/")) throw new Error(`${name}/ names a folder; give the path of a file.`);
    const after = encode(content);
    return { after, report: `${before ? "Replaced" : "Created"} ${name} (${formatCount(after.length)} bytes).` };
  }),
};
