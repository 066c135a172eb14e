// Where other agents keep their files. A relative path starts at the project's root.
import { join } from "node:path";
import { claudeHome, userHome } from "../../../plugins/lib/prompt-files.ts";

export interface Agent {
  name: string;
  /** Files, and folders of rule files. */
  instructions: string[];
  /** JSON or TOML files that define MCP servers. */
  servers: string[];
  conversations?: {
    folder: string;
    /** Its importer's name. */
    format: string;
    /** How the names of a project's folders in there begin. Without it, every file is asked where it was written. */
    prefixOf?(this: void, root: string): string;
  };
}

/** Claude Code shortens a longer name, and adds a hash. */
const LONGEST_CLAUDE_NAME = 200;

export function otherAgents(): Agent[] {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME, PI_CODING_AGENT_DIR, XDG_CONFIG_HOME } = process.env;
  const inHome = (path: string): string => join(userHome(), path);
  const codex = CODEX_HOME || inHome(".codex");
  const pi = PI_CODING_AGENT_DIR || inHome(".pi/agent");
  const opencode = join(XDG_CONFIG_HOME || inHome(".config"), "opencode");
  const opencodeFiles = ["opencode.json", "opencode.jsonc"];
  return [
    {
      name: "Claude Code",
      instructions: [
        "CLAUDE.md",
        ".claude/CLAUDE.md",
        ".claude/rules",
        join(claudeHome(), "CLAUDE.md"),
        join(claudeHome(), "rules"),
      ],
      servers: [join(CLAUDE_CONFIG_DIR || userHome(), ".claude.json")],
      conversations: {
        folder: join(claudeHome(), "projects"),
        format: "claude-code",
        prefixOf: (root) => root.replace(/[^a-z0-9]/gi, "-").slice(0, LONGEST_CLAUDE_NAME),
      },
    },
    {
      name: "Codex",
      instructions: ["AGENTS.override.md", join(codex, "AGENTS.md"), join(codex, "AGENTS.override.md")],
      servers: [join(codex, "config.toml"), ".codex/config.toml"],
      conversations: { folder: join(codex, "sessions"), format: "codex" },
    },
    {
      name: "Gemini CLI",
      instructions: ["GEMINI.md", inHome(".gemini/GEMINI.md")],
      servers: [inHome(".gemini/settings.json"), ".gemini/settings.json"],
    },
    {
      name: "Cursor",
      instructions: [".cursorrules", ".cursor/rules"],
      servers: [inHome(".cursor/mcp.json"), ".cursor/mcp.json"],
    },
    {
      name: "Copilot",
      instructions: [
        ".github/copilot-instructions.md",
        ".github/instructions",
        inHome(".copilot/copilot-instructions.md"),
      ],
      servers: [inHome(".copilot/mcp-config.json"), ".github/mcp.json", ".vscode/mcp.json"],
    },
    {
      name: "opencode",
      instructions: [join(opencode, "AGENTS.md")],
      servers: [...opencodeFiles.map((name) => join(opencode, name)), ...opencodeFiles],
    },
    {
      name: "pi",
      instructions: [join(pi, "AGENTS.md")],
      servers: [join(pi, "mcp.json"), ".pi/mcp.json"],
      conversations: {
        folder: join(pi, "sessions"),
        format: "pi",
        prefixOf: (root) => `--${root.slice(1).replace(/[/\\:]/g, "-")}`,
      },
    },
  ];
}
