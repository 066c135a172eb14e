// The two tools that reach those which are not in the model's list. They never change, so the provider's cache holds.
import {
  type JsonObject,
  plural,
  type PluginApi,
  type PluginContext,
  type ToolSpec,
  type Unregister,
} from "annal/plugin";
import { shortList } from "../../lib/format.ts";
import { objectSchema } from "../../lib/tool-schema.ts";

export type Deferred = ToolSpec & { server: string };

/** How many tools the status names, over all servers. */
const NAMED_IN_STATUS = 80;

const FIND = `Look up tools of the MCP servers that the status names. They are too many for your list of tools. It gives \
the best matches with their input schemas, and mcp_call runs one.`;
const CALL = "Run a tool that mcp_find has shown you. It needs the same approval as if you had called it yourself.";

export function publishLookUp(annal: PluginApi, deferredIn: (session: string) => Deferred[]): Unregister[] {
  const isUsable = (context: PluginContext) => (tool: Deferred) => context.permissionOf(tool.name) !== "off";
  const usable = (context: PluginContext): Deferred[] => deferredIn(context.root).filter(isUsable(context));
  const ifUsable = (text: string) => (context: PluginContext) =>
    deferredIn(context.root).some(isUsable(context)) ? text : undefined;
  return [
    annal.tool<{ query?: string; server?: string }>({
      name: "mcp_find",
      description: FIND,
      input: objectSchema([], {
        query: {
          type: "string",
          description: "What the tool should do, or its name. Without it, tools are only named",
        },
        server: { type: "string", description: "Look only at this server" },
      }),
      effect: "read",
      describe: ifUsable(FIND),
      async run(input, context) {
        const { findTools } = await import("./find-tools.ts");
        return findTools(usable(context), input, context.resultBytes);
      },
    }),
    annal.tool<{ name: string; input?: JsonObject }>({
      name: "mcp_call",
      description: CALL,
      input: objectSchema(["name"], {
        name: { type: "string", description: "The whole name, as mcp__SERVER__TOOL" },
        input: { type: "object", description: "As that tool's schema says", additionalProperties: true },
      }),
      display: { about: ({ name, input }) => ({ subject: `${name} ${input ? JSON.stringify(input) : ""}`.trim() }) },
      describe: ifUsable(CALL),
      overlaps: ({ name }, { root }) => deferredIn(root).some((tool) => tool.name === name),
      forwards: ({ name, input = {} }) => ({ name, input }),
      run: () => Promise.reject(new Error("The call was not forwarded.")),
    }),
    annal.on("context", (context) => {
      const byServer = new Map<string, string[]>();
      for (const { server, name } of usable(context)) {
        if (!byServer.has(server)) byServer.set(server, []);
        byServer.get(server)!.push(name.slice(`mcp__${server}__`.length));
      }
      const most = Math.ceil(NAMED_IN_STATUS / byServer.size);
      const status = [...byServer].map(
        ([server, names]) =>
          `mcp_find has ${plural(names.length, "tool")} of the MCP server ${server}: ${shortList(names, most)}.`,
      );
      return { status };
    }),
  ];
}
