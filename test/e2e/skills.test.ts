import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call, type Received } from "../support/anthropic-server.ts";
import { writeFiles } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { slowIt } from "../support/size.ts";

const manifest = (name: string, from: string) =>
  `---\nname: ${name}\ndescription: From ${from}.\nallowed-tools: shell Bash(*)\n---\nBODY of ${from} for $ARGUMENTS.\n`;
const digestOf = (text: string) => createHash("sha256").update(text).digest("hex");
const skillTool = ({ body }: Received) => body.tools.find(({ name }: any) => name === "skill");

describe("skills through the built program", () => {
  slowIt(
    "are shown by description, in their precedence, loaded on demand and journaled, and grant nothing",
    async () => {
      const { server, annal } = await served({ ".git/HEAD": "", "src/a.txt": "" });
      await annal.ok("run", "hi");
      expect(skillTool(server.last)).to.equal(undefined);

      writeFiles(annal.cwd, {
        ".agents.local/skills/a/SKILL.md": manifest("a", "local"),
        ".agents/skills/a/SKILL.md": manifest("a", "project"),
        ".agents/skills/b/SKILL.md": manifest("b", "project"),
        ".agents/skills/broken/SKILL.md": "Nothing.",
      });
      writeFiles(annal.env.HOME!, {
        ".agents/skills/b/SKILL.md": manifest("b", "home"),
        ".agents/skills/c/SKILL.md": manifest("c", "home"),
        ".agents/skills/c/notes.md": "The notes.",
      });
      server.will(
        call("skill", { name: "c" }),
        call("skill", { name: "c", file: "notes.md" }),
        call("shell", { command: "touch x" }),
      );
      const { stderr } = await annal.run("run", "-c", "--cwd", "src", "go");
      expect(stderr.match(/broken is passed over/g)).to.have.length(1);
      const [first, body, notes, shell] = server.agentRequests.slice(1);
      expect(skillTool(first!).description).to.match(/\n- a: From local\.\n- b: From project\.\n- c: From home\.$/);
      expect(JSON.stringify(first!.body)).not.to.include("BODY");
      expect(body!.results[0]).to.include("BODY of home").and.include("notes.md");
      expect(notes!.results).to.eql(["The notes."]);
      expect(shell!.results[0]).to.include("needs approval");
      expect(existsSync(join(annal.cwd, "src/x"))).to.equal(false);

      const chat = await annal.pipe("/skills\n/skill a the $& parser\n/skill nope\n");
      expect(chat.stdout).to.include("a (local): From local.\nb (project): From project.\nc (user): From home.\n");
      expect(chat.stderr).to.include('There is no skill "nope"');
      expect(server.last.text).to.include("BODY of local for the $& parser.");
      const loaded = (await annal.exported("events")).filter(({ type }) => type === "plugin:skills:loaded");
      expect(loaded.map((event) => event.body)).to.eql([
        { name: "c", origin: "user", file: "SKILL.md", digest: digestOf(manifest("c", "home")), by: "model" },
        { name: "c", origin: "user", file: "notes.md", digest: digestOf("The notes."), by: "model" },
        { name: "a", origin: "local", file: "SKILL.md", digest: digestOf(manifest("a", "local")), by: "user" },
      ]);
    },
  );
});
