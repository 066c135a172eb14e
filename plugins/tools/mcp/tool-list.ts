// A server's list of tools, as far as a model can be offered it.
import { isObject, type JsonObject, messageOf, sha256 } from "annal/plugin";
import { ellipsized } from "../../lib/format.ts";
import { portableSchema } from "./schema.ts";

const MAX_NAME_LENGTH = 64;
const MAX_DESCRIPTION_BYTES = 4000;

export interface ServerTool {
  /** As the server knows it. */
  name: string;
  description: string;
  input: JsonObject;
  /** It is Annal's, and stands for the server's resources. */
  readsResources?: true;
}

export interface ToolList {
  tools: ServerTool[];
  /** The name of each tool that was left out, with the reason. */
  leftOut: string[];
}

/** `mcp__SERVER__TOOL`. A name that must be changed ends in a digest of the original and of `distinction`. */
export function nameFor(server: string, tool: string, distinction = ""): string {
  const whole = `mcp__${server}__${tool}`;
  const safe = whole.replace(/[^\w-]/g, "_");
  if (safe === whole && whole.length <= MAX_NAME_LENGTH && !distinction) return whole;
  return `${safe.slice(0, MAX_NAME_LENGTH - 9)}_${sha256(whole + distinction).slice(0, 8)}`;
}

function toolOf(name: string, { description, title, inputSchema, execution }: JsonObject): ServerTool {
  if (isObject(execution) && execution.taskSupport === "required") throw new Error("it runs only as an MCP task");
  const input = portableSchema(inputSchema);
  const whole =
    [description, title].find((text): text is string => typeof text === "string" && text.trim() !== "") ?? name;
  return { name, description: ellipsized(whole, MAX_DESCRIPTION_BYTES), input };
}

export const READ_RESOURCE: ServerTool = {
  name: "read_resource",
  description: "Read one of this server's resources by its URI. With no URI, list them.",
  input: { type: "object", properties: { uri: { type: "string" } } },
  readsResources: true,
};

export function readToolList(listed: JsonObject[], hasResources: boolean): ToolList {
  const tools = new Map<string, ServerTool>();
  const leftOut: string[] = [];
  for (const entry of listed) {
    const name = typeof entry.name === "string" ? entry.name : "";
    try {
      if (!name) throw new Error("it has no name");
      if (!tools.has(name)) tools.set(name, toolOf(name, entry));
    } catch (error) {
      leftOut.push(`${name.slice(0, MAX_NAME_LENGTH) || "one"} (${messageOf(error)})`);
    }
  }
  if (hasResources && !tools.has(READ_RESOURCE.name)) tools.set(READ_RESOURCE.name, READ_RESOURCE);
  return { tools: [...tools.values()], leftOut };
}
