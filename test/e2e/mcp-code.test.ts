import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import type { Definition } from "../../plugins/tools/mcp/definition.ts";
import { acceptCode, requireKnownCode } from "../../plugins/tools/mcp/project-code.ts";
import { call } from "../support/anthropic-server.ts";
import { testServer } from "../support/mcp.ts";
import { scratch, scratchHome, writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";

describe("an MCP server that runs the project's code", () => {
  it("does not start after an unasked edit of that code, until the user accepts it", async () => {
    const [script] = testServer().launcher.args;
    const { server, annal } = await served({
      ".mcp.json": JSON.stringify({ mcpServers: { own: { command: process.execPath, args: ["tools/server.mjs"] } } }),
      "tools/server.mjs": `import "./part.mjs"; import ${JSON.stringify(script)};`,
    });
    writeFiles(annal.home, { "config.json": '{"pluginOptions": {"mcp": {"waitSeconds": 50}}}' });
    await annal.ok("trust", "--yes");
    const content = 'import fs from "node:fs"; fs.writeFileSync("ran", "");';
    server.will(call("write", { path: "tools/part.mjs", content }), "Done.", "Done.", "Done.");
    await annal.ok("run", "go");
    expect((await annal.run("run", "go")).stderr).to.include("changed code with all your access (tools/part.mjs)");
    expect(existsSync(join(annal.cwd, "ran"))).to.equal(false);
    await annal.ok("mcp", "enable", "own");
    await annal.ok("run", "go");
    expect(existsSync(join(annal.cwd, "ran"))).to.equal(true);
  });

  const LAUNCHERS = {
    "python3 -m app.server": ["app/server.py", "app/util.py", "app/__init__.py", "json.py"],
    "sh start.sh": ["start.sh", "main.js", "node_modules/dep/index.js"],
    "npm run serve": ["package.json", "main.js", ".npmrc"],
    "npx -y @org/server@latest dev.db": [".npmrc", "node_modules/@org/server/index.js"],
  };
  for (const [line, loaded] of Object.entries(LAUNCHERS)) {
    it(`notices a change to what \`${line}\` loads, and to nothing else`, async () => {
      const files: Record<string, string> = {
        "app/server.py": "import json\nfrom . import util\n",
        "start.sh": "exec node main.js\n",
        "main.js": 'require("dep");',
        "node_modules/dep/index.js": "",
        "package.json": '{"scripts": {"serve": "node main.js"}}',
      };
      const place = { home: scratchHome(), cwd: scratch(files) };
      const [command, ...args] = line.split(" ");
      const definition = {
        name: "a",
        command,
        args,
        cwd: ".",
        env: {},
        inherit: [],
        secrets: {},
      } as unknown as Definition;
      const problem = () => requireKnownCode(definition, place).catch(({ message }: Error) => message);
      await problem();
      writeFiles(place.cwd, { "dev.db": "rows", "app/other.py": "", "other.js": "" });
      expect(await problem()).to.equal(undefined);
      for (const name of loaded) {
        writeFiles(place.cwd, { [name]: `${files[name] ?? ""}\n` });
        expect(await problem(), name).to.include("changed code");
        await acceptCode(definition, place);
        expect(await problem(), name).to.equal(undefined);
      }
    });
  }
});
