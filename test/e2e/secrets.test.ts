import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { MASKED } from "../../core/index.ts";
import { call } from "../support/anthropic-server.ts";
import { dataLinesOf, noise, privateKeys, TOKENS } from "../support/made-up-keys.ts";
import { jsonLines, served } from "../support/served.ts";
import { serve } from "../support/socket.ts";

/** Runs one turn of these calls. `everything` is all that was sent, stored or printed. */
async function turn({ server, annal }: Awaited<ReturnType<typeof served>>, steps: [string, object][], prompt = "go") {
  server.will(...steps.map(([name, input]) => call(name, input)));
  const { status, stdout, stderr } = await annal.run("run", "--mode", "auto", prompt);
  expect(status, stderr).to.equal(0);
  const events = await annal.exported("events");
  return {
    stderr,
    results: events.filter(({ body }) => body.result).map(({ body }) => body.text.replaceAll(MASKED, "#") as string),
    everything: JSON.stringify([server.requests.map(({ body }) => body), events, stdout, stderr]),
    file: (name: string) => readFileSync(join(annal.cwd, name), "utf8"),
  };
}

describe("secrets, through the built program", () => {
  it("masks env files and private keys however they are read, and a search passes over them", async () => {
    const { openssh, ed25519, rsa } = privateKeys();
    const files = {
      ".env": "PORT=3000\nAPI_TOKEN=value-one\n",
      "apps/web/.env.production": '\ufeffexport DB_PASSWORD="value-two"\r\n',
      "keys/id_ed25519": openssh,
      "tls.pem": ed25519,
      "deploy.txt": rsa,
      "AGENTS.md": "Log in with value-two.",
      "a.js": `// API_TOKEN\n${"x ".repeat(190)}${TOKENS.github}\n`,
    };
    const { results, everything } = await turn(await served(files), [
      ["read", { path: ".env" }],
      ["read", { path: "keys/id_ed25519", offset: 3, limit: 1 }],
      ["grep", { pattern: "API_TOKEN|OPENSSH" }],
      ["grep", { pattern: "^[^-]", path: "deploy.txt" }],
      ["grep", { pattern: "ghp_" }],
      ["read", { path: "deploy.txt", offset: 4, limit: 3 }],
      ["shell", { command: "cut -d= -f2 .env apps/web/.env.production; sed -n 2p tls.pem; cat keys/*" }],
      ["shell", { command: "mkdir -p new/er; echo A_SECRET=value-$((1+2))-x > new/er/.env; cut -d= -f2 new/er/.env" }],
    ]);
    expect(results[0]).to.equal("1\tPORT=3000\n2\tAPI_TOKEN=#");
    expect(results[1]).to.match(/^3\t#\n/);
    expect(results[2]).to.equal("a.js:1:// API_TOKEN");
    expect(results.at(-1)!.trim()).to.equal("#");
    const secrets = [
      "value-one",
      "value-two",
      "value-3-x",
      TOKENS.github.slice(0, 12),
      ...dataLinesOf(openssh + ed25519 + rsa),
    ];
    for (const secret of secrets) expect(everything).not.to.include(secret);
  });

  it("masks what package managers and network tools keep in their files of logins", async () => {
    const files = {
      ".npmrc": "save-exact=true\r\n//a.example/:_authToken=value-one\r\n//b.example/:_authToken=${NPM_TOKEN}\r\n",
      "web/.yarnrc.yml": 'npmAuthToken: "value-two"\n',
      ".pypirc": "[index]\npassword = value-three\n",
      ".netrc": "machine a.example login me password value-four\n",
      ".pgpass": "localhost:5432:app:me:value-five\n",
    };
    const { results, everything } = await turn(await served(files), [
      ["read", { path: ".npmrc" }],
      ["shell", { command: `cat ${Object.keys(files).join(" ")}` }],
    ]);
    expect(results[0]).to.include("save-exact=true").and.include("${NPM_TOKEN}");
    expect(results[1]).to.include("localhost:5432:app:me:#");
    expect(everything).not.to.match(/value-(one|two|three|four|five)/);
  });

  it("masks the environment's tokens and URL passwords, and shows its other values", async () => {
    const env = { GITHUB_TOKEN: "value-one", DATABASE_URL: "postgres://app:value-two@db/app", TARGET: "staging-7" };
    const { results, everything } = await turn(await served({}, env), [["shell", { command: "printenv" }]]);
    expect(results[0]!.split("\n")).to.include.members([
      "GITHUB_TOKEN=#",
      "DATABASE_URL=postgres://app:#@db/app",
      "TARGET=staging-7",
    ]);
    expect(everything).not.to.match(/value-(one|two)/);
  });

  it("masks the secrets of a terminal that attaches to another's host", async () => {
    const { server, annal } = await served();
    await serve(annal);
    annal.env.GUEST_TOKEN = "value-one";
    server.will(call("shell", { command: "echo $GUEST_TOKEN" }));
    await annal.ok("run", "-c", "--mode", "auto", "go");
    expect(server.last.results[0]!.trim()).to.equal(MASKED);
  });

  it("lets the agent add to an env file, and never saves a mask over a value", async () => {
    const env = "A_TOKEN=value-one\r\nB_TOKEN=value-two\r\n";
    const { results, everything, file } = await turn(await served({ ".env": env }), [
      ["write", { path: ".env", content: `B_TOKEN=${MASKED}\nA_TOKEN=${MASKED}\nPORT=1\n` }],
      ["edit", { path: ".env", old: `A_TOKEN=${MASKED}`, new: `A_TOKEN=${MASKED}\nDEBUG=1` }],
      ["write", { path: ".env", content: `C_TOKEN=${MASKED}\nD_TOKEN=${MASKED}\n` }],
      ["patch", { changes: [{ action: "edit", path: ".env", old: "PORT=1", new: `PORT=${MASKED}` }] }],
      ["write", { path: ".env.local", content: `A_TOKEN=${MASKED}\n` }],
      ["shell", { command: `echo 'A_TOKEN=${MASKED}' > .env` }],
    ]);
    expect(file(".env")).to.equal("B_TOKEN=value-two\r\nA_TOKEN=value-one\r\nDEBUG=1\r\nPORT=1\r\n");
    for (const refusal of results.slice(2)) expect(refusal).to.include("only stands for a secret");
    expect(everything).not.to.match(/value-(one|two)/);
  });

  it("edits source code with made-up keys, and writes new ones", async () => {
    const { github, stripe, npm } = TOKENS;
    const { everything, file } = await turn(await served({ "a.js": `const a = "${github}";\nconst b = "${npm}";\n` }), [
      ["edit", { path: "a.js", old: `const a = "${MASKED}";`, new: `export const first = "${MASKED}";` }],
      ["edit", { path: "a.js", old: `b = "${MASKED}"`, new: "b = process.env.B" }],
      ["write", { path: "b.js", content: `use("${stripe}");\n` }],
      ["shell", { command: `echo ${npm} > c.txt` }],
    ]);
    expect(["a.js", "b.js", "c.txt"].map(file)).to.eql([
      `export const first = "${github}";\nconst b = process.env.B;\n`,
      `use("${stripe}");\n`,
      `${npm}\n`,
    ]);
    for (const key of [github, stripe, npm]) expect(everything).not.to.include(key);
  });

  it("runs no command in which a mask would hide more than a word", async () => {
    const setting = await served({ ".env": 'A_TOKEN="; touch hidden"' });
    const { results } = await turn(setting, [
      ["shell", { command: "true; touch hidden" }],
      ["list", {}],
    ]);
    expect(results[0]).to.include("did not run");
    expect(results[1]).to.equal(".env");
  });

  it("tells the sender that a secret in the message was masked, and masks imported history", async () => {
    const setting = await served({ "old.jsonl": jsonLines([{ kind: "user", text: `Use ${TOKENS.google}` }]) });
    await setting.annal.ok("import", "old.jsonl", "--yes");
    expect((await setting.annal.exported("jsonl"))[0].text).to.equal(`Use ${MASKED}`);
    const { status, stderr } = await setting.annal.run("run", "-c", `Try ${TOKENS.github}`);
    expect([status, setting.server.last.text.includes(`Try ${MASKED}`)]).to.eql([0, true]);
    expect(stderr).to.include("Your message holds a secret");
    expect((await setting.annal.run("submit", `Try ${TOKENS.github}`)).stderr).to.include(
      "Your message holds a secret",
    );
  });

  for (const password of ["providers", "claude-sonnet-5-6", noise("password", 12)]) {
    it(`keeps a fork whole when the password is ${password}`, async () => {
      const { annal, server } = await served({}, { ANNAL_PASSWORD: password });
      await annal.ok("set", "model", "anthropic/claude-sonnet-5-6");
      await annal.ok("run", "-c", "hello");
      await annal.ok("fork");
      server.will(call("shell", { command: "env | grep ANNAL_PASSWORD" }));
      await annal.ok("run", "-c", "--mode", "auto", "again");
      expect([server.last.body.model, server.last.results[0]!.trim()]).to.eql([
        "claude-sonnet-5-6",
        `ANNAL_PASSWORD=${MASKED}`,
      ]);
      const { body } = (await annal.exported("events")).find(({ type }) => type === "session.adopted");
      expect(body.providers).to.eql(["anthropic"]);
      await annal.ok("verify");
    });
  }
});
