import { join } from "node:path";
import { expect } from "chai";
import { entryOf, serversIn } from "../../../bin/services/other-agents/server-files.ts";
import { scratch, scratchHome } from "../../support/scratch.ts";

function read(name: string, text: string) {
  const folder = scratch({ [name]: text });
  const bounds = { project: scratch(), home: scratchHome(), credentialsFile: "" };
  return serversIn(join(folder, name), bounds).map(entryOf);
}

describe("another agent's MCP servers", () => {
  it("are put into Annal's form, whichever agent wrote them", () => {
    const command = { command: "npx", args: ["jam", "{cwd}"], env: { KEY: "${JAM}" }, expand: true };
    const remote = { url: "https://example.com/mcp", headers: { Authorization: "Bearer ${JAM}" }, oauth: {} };
    const forms: [string, string][] = [
      [
        "codex.toml",
        `[mcp_servers.a]\ncommand = "npx"\nargs = ["jam", "."]\nenv.KEY = "\${JAM}"\n[mcp_servers.off]\ncommand = "x"\nenabled = false
         [mcp_servers.b]\nurl = "${remote.url}"\nbearer_token_env_var = "JAM"`,
      ],
      [
        "gemini.json",
        `\ufeff{"mcpServers": {"a": {"command": "npx", "args": ["jam", "."], "env": {"KEY": "$JAM"}},\r
          "b": {"httpUrl": "${remote.url}", "headers": {"Authorization": "Bearer $JAM"}}}}`,
      ],
      [
        "vscode.json",
        `// A comment.\n{"servers": {"a": {"command": "npx", "args": ["jam", "\${workspaceFolder}"], "env": {"KEY": "\${env:JAM}"}},
          "b": {"url": "${remote.url}", "headers": {"Authorization": "Bearer \${env:JAM}"}},}}`,
      ],
      [
        "opencode.json",
        `{"mcp": {"a": {"type": "local", "command": ["npx", "jam", "."], "environment": {"KEY": "{env:JAM}"}},
          "b": {"url": "${remote.url}", "oauth": false, "headers": {"Authorization": "Bearer {env:JAM}"}}}}`,
      ],
    ];
    for (const [name, text] of forms) expect(read(name, text), name).to.eql([command, remote]);
  });

  it("are refused with the cause, which quotes nothing of the file", () => {
    const server = (more: object) => JSON.stringify({ mcpServers: { a: { command: "x", ...more } } });
    expect(() => read("a.json", server({ env: { KEY: "!pass show jam" } }))).to.throw("from a shell command");
    expect(() => read("a.json", server({ env: { KEY: "${input:key}" } }))).to.throw("from a prompt");
    expect(() => read("a.json", server({ excludeTools: ["drop"] }))).to.throw('"excludeTools"');
    expect(() => read("a.json", '{\n"key": hunter2}')).to.throw(/^it is not valid JSON, at line 2\.$/);
    expect(() => read("a.toml", "\nkey = hunter2")).to.throw(/^it is not valid TOML, at line 2\.$/);
  });
});
