import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import fileTools from "../../../plugins/tools/files/index.ts";
import skills from "../../../plugins/tools/skills/index.ts";
import { type Chat, type ChatOptions, openChat } from "../../support/chat.ts";
import { afterTest, scratch, writeFiles } from "../../support/scratch.ts";
import { call, textOf } from "../../support/scripted.ts";
import { slowIt } from "../../support/size.ts";

const PLACE = ".agents/skills";
const manifest = (name: string, more = "", body = "The body.") =>
  `---\nname: ${name}\ndescription: About ${name}.\n${more}---\n${body}\n`;

async function open(files: Record<string, string | Uint8Array>, userFiles = {}, options: ChatOptions = {}) {
  const before = process.env.HOME;
  const user = (process.env.HOME = scratch(userFiles));
  afterTest(() => (process.env.HOME = before));
  return { ...(await openChat({ cwd: scratch(files), plugins: { skills }, ...options })), user };
}

const listing = async (chat: Chat) => (await chat.client.command({ name: "skills", args: "" })).text!;

async function load(chat: Chat, input: object) {
  chat.model.will(call("skill", input));
  await chat.say("go");
  return (await chat.messages()).findLast(({ kind }) => kind === "echo")!.text;
}

describe("SKILL.md", () => {
  it("gives the same skill however it was saved", async () => {
    const words = "Use when: fixing issue #12";
    const clean = `---\nname: a\ndescription: "${words}"\n---\nOne\n\n---\nTwo\n`;
    const bare = clean.replaceAll('"', "");
    const forms = [
      clean,
      bare,
      `\ufeff${clean}`,
      bare.replaceAll(" ", "\u00a0"),
      bare.replaceAll("\n", "\r\n"),
      bare.replaceAll("\n", "\r"),
      `\n \n${clean}`,
      clean.replace(/^---/, "--- \t").trimEnd(),
      bare.replace("fixing ", "fixing\n  "),
      bare.replace("description: ", "description: >\n  "),
      bare.replace("name: a", "name: 'a' # a comment\nargument-hint: [x] [y]\nmetadata:\n  version: 1.0"),
    ];
    const chat = await open({});
    for (const form of forms) {
      writeFiles(chat.cwd, { [`${PLACE}/a/SKILL.md`]: form });
      expect(await listing(chat), form).to.equal(`a (project): ${words}`);
      expect(await load(chat, { name: "a" }), form).to.equal('<skill name="a">\nOne\n\n---\nTwo\n</skill>');
    }
  });

  it("that is broken is named once with its cause, and a weaker one of its name is used", async () => {
    const broken: Record<string, [string | Uint8Array, string]> = {
      bare: ["No front matter.", "between two lines of ---"],
      unclosed: ["---\nname: unclosed\n", "between two lines of ---"],
      mute: ["---\nname: mute\n---\n", "needs a `description`"],
      twice: [manifest("twice", "name: twice\n"), "not YAML (Map keys must be unique at line 4"],
      latin: [Buffer.from(manifest("latin", "", "caf\xe9"), "latin1"), "not UTF-8"],
      huge: [manifest("huge", "", "x".repeat(100_000)), "over 100,000 bytes"],
    };
    const files = Object.entries(broken).map(([name, [content]]) => [`${PLACE}/${name}/SKILL.md`, content]);
    const chat = await open(Object.fromEntries(files), { [`${PLACE}/mute/SKILL.md`]: manifest("mute") });
    await chat.say("one");
    await chat.say("two");
    expect(chat.notices()).to.have.length(files.length);
    for (const [name, [, cause]] of Object.entries(broken)) {
      expect(chat.notices().find((text) => text.includes(`/${name} is passed over`))).to.include(cause);
    }
    expect(chat.model.last.tools[0]!.description.split("\n").slice(1)).to.eql(["- mute: About mute."]);
  });
});

describe("skills with one name in one place", () => {
  it("give way to the one in the folder of that name", async () => {
    const chat = await open({
      [`${PLACE}/a/SKILL.md`]: manifest("b", "", "Copy."),
      [`${PLACE}/b/SKILL.md`]: manifest("b"),
    });
    expect(await load(chat, { name: "b" })).to.include("The body.");
    expect(chat.notices()).to.have.length(1);
    expect(chat.notices()[0]).to.match(/\/a is passed over: .*\/b has the name b too/);
  });
});

describe("the skill tool", () => {
  slowIt("reads a skill's own files, and nothing else", async () => {
    const outside = scratch({
      "private.txt": "PRIVATE",
      "SKILL.md": manifest("linked", "", "PRIVATE"),
      "kept/SKILL.md": manifest("kept"),
    });
    const chat = await open(
      { [`${PLACE}/ours/SKILL.md`]: manifest("ours"), "docs/style.md": "Style." },
      {
        [`${PLACE}/mine/SKILL.md`]: manifest("mine"),
        [`${PLACE}/mine/ref/a.md`]: "Reference.",
        "private.txt": "PRIVATE",
      },
    );
    const [ours, mine] = [join(chat.cwd, PLACE, "ours"), join(chat.user, PLACE, "mine")];
    for (const folder of [ours, mine]) symlinkSync(outside, join(folder, "out"));
    symlinkSync(join(chat.cwd, "docs/style.md"), join(ours, "style.md"));
    symlinkSync(outside, join(chat.cwd, PLACE, "linked"));
    symlinkSync(join(outside, "kept"), join(chat.user, PLACE, "kept"));
    execFileSync("mkfifo", [join(ours, "pipe")]);

    expect(await load(chat, { name: "mine" })).to.match(/are in .*\/mine: ref\/a\.md$/);
    expect(await load(chat, { name: "mine", file: "ref/a.md" })).to.equal("Reference.");
    expect(await load(chat, { name: "ours", file: "style.md" })).to.equal("Style.");
    expect(await load(chat, { name: "kept" })).to.include("The body.");
    const refused: [string, string | undefined, string][] = [
      ["mine", "../../../private.txt", "outside the skill's folder"],
      ["mine", join(outside, "private.txt"), "outside the skill's folder"],
      ["mine", "out/private.txt", "links to a place outside"],
      ["ours", "out/private.txt", "outside the project"],
      ["ours", "out", "outside the project"],
      ["ours", "pipe", "not a regular file"],
      ["ours", "none.md", "has no file none.md"],
      ["linked", undefined, "no skill"],
    ];
    for (const [name, file, cause] of refused) expect(await load(chat, { name, file })).to.include(cause);
    expect(JSON.stringify(await chat.events())).not.to.include("PRIVATE");
  });

  it("gives a long body in pages that add up to it", async () => {
    const body = Array.from({ length: 4000 }, (_, at) => `Règle ${at} 日本`).join("\n");
    const chat = await open({ [`${PLACE}/long/SKILL.md`]: manifest("long", "", body) });
    let whole = "";
    for (let offset: string | undefined = "0"; offset;) {
      const [page, next] = (await load(chat, { name: "long", offset: Number(offset) })).split(
        /\n\[There is more.* (\d+)\.]$/,
      );
      whole += page;
      offset = next;
    }
    expect(whole).to.equal(`<skill name="long">\n${body}\n</skill>`);
  });

  it("leaves a skill with disable-model-invocation to the user", async () => {
    const chat = await open({ [`${PLACE}/ship/SKILL.md`]: manifest("ship", "disable-model-invocation: true\n") });
    for (const file of [undefined, "./SKILL.md"])
      expect(await load(chat, { name: "ship", file })).to.include("Only the user");
    expect(chat.model.last.tools[0]!.description).not.to.include("ship");
  });
});

async function enter(chat: Chat, name: string, args = "") {
  await chat.client.command({ name, args });
  await chat.client.idle();
  return (await chat.messages()).findLast(({ kind }) => kind === "user")!.text.replace(/^.*\n\n/, "");
}

describe("a skill or a Markdown command", () => {
  it("is /name, from .agents and .claude, the project's before the user's", async () => {
    const chat = await open(
      {
        ".claude/skills/jam/SKILL.md": "# Make jam\nSee ${CLAUDE_SKILL_DIR}/x for $ARGUMENTS.",
        ".claude/skills/quiet/SKILL.md": manifest("quiet", "user-invocable: false\n"),
        ".claude/commands/git/Commit.md": "---\ndescription: Fix: #1\nargument-hint: [message] [scope]\n---\nCommit.",
        ".claude/commands/README.md": "About these.",
        ".agents/commands/spec.plan.md": "Ours.",
        ".claude/commands/skill.md": "Shadow.",
        ".claude/commands/skills.md": "Shadow.",
        ".claude/commands/mcp__a__b.md": "Shadow.",
      },
      { ".claude/commands/spec.plan.md": "Mine.", ".claude/commands/mine.md": "Mine." },
    );
    const listed = (await chat.client.commands({})).map(
      ({ name, usage, description }) => `${name} ${usage}: ${description}`,
    );
    expect(listed.slice(2)).to.eql([
      "jam [ARGS]: Make jam (project)",
      "git:commit <message> [scope]: Fix: #1 (project)",
      "mine [ARGS]: Mine. (user)",
      "spec.plan [ARGS]: Ours. (project)",
    ]);
    expect(await enter(chat, "jam", "plums")).to.include(`See ${chat.cwd}/.claude/skills/jam/x for plums.`);
    expect(await enter(chat, "skill", "skills")).to.equal("Shadow.");
    expect(chat.notices()).to.eql([]);
  });

  it("gets its arguments, counted as its own text counts them", async () => {
    const cases = {
      "Make jam from $ARGUMENTS.": 'Make jam from "red plums" $1.',
      "$1 and $2, not $3, $1.50, $HOME or \\$1": "red plums and $1, not $3, $1.50, $HOME or $1",
      "$0 and $1": "red plums and $1",
      "$1 after $0": "$1 after red plums",
      "$ARGUMENTS[0]$ARGUMENTS[5]!": "red plums!",
      "---\narguments: [fruit, more]\n---\n$fruit, $other": "red plums, $other",
    };
    const chat = await open({});
    for (const [text, expected] of Object.entries(cases)) {
      writeFiles(chat.cwd, { ".claude/commands/jam.md": text });
      expect(await enter(chat, "jam", '"red plums" $1')).to.equal(expected);
    }
  });

  it("runs no snippet, and brings no secret and no file from elsewhere", async () => {
    const outside = scratch({ "a.md": "PRIVATE" });
    const text = `!\`touch ran\` @notes.txt @.env @secrets.yml:1 @${outside}/a.md`;
    const given = {
      ".claude/commands/go.md": text,
      "notes.txt": "The notes.",
      "secrets.yml": "db: PRIVATE",
      ".env": "API_TOKEN=PRIVATE-value-123",
    };
    const chat = await open(given, {}, { plugins: { skills, fileTools } });
    symlinkSync(join(outside, "a.md"), join(chat.cwd, ".claude/commands/out.md"));
    symlinkSync("../../.env", join(chat.cwd, ".claude/commands/env.md"));
    await enter(chat, "go");
    expect(textOf(chat.model.last)).to.include("The notes.").and.include("None has been run");
    expect(await listing(chat)).to.match(
      /env\.md is passed over: it may hold secrets[^]*out\.md .* outside the project/,
    );
    expect(existsSync(join(chat.cwd, "ran"))).to.equal(false);
    expect(JSON.stringify(await chat.events())).not.to.include("PRIVATE");
  });

  it("of the user's stays out of a public session until the user starts it there", async () => {
    const mine = { ".claude/skills/mine/SKILL.md": manifest("mine"), ".claude/skills/mine/a.md": "More." };
    const chat = await open({}, mine, { visibility: "public" });
    expect(await load(chat, { name: "mine", file: "a.md" })).to.include("Only the user");
    expect(JSON.stringify(await chat.events())).not.to.match(/About mine|More\./);
    await enter(chat, "mine");
    expect(await load(chat, { name: "mine", file: "a.md" })).to.equal("More.");
  });
});
