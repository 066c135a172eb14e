import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { Secrets } from "../../../../bin/services/secrets/secrets.ts";
import { MASKED, maskSpans } from "../../../../core/index.ts";
import { changeFreeText } from "../../../../core/session/masking.ts";
import { ROOT } from "../../../support/cli.ts";
import { dataLinesOf, noise, privateKeys, TOKENS } from "../../../support/made-up-keys.ts";
import { scratch, writeFiles } from "../../../support/scratch.ts";
import { slowIt } from "../../../support/size.ts";

function project(files: Parameters<typeof scratch>[0] = {}, env = {}) {
  const [secrets, cwd] = [new Secrets(), scratch(files)];
  secrets.add({ cwd, env });
  return { secrets, cwd, mask: (text: string) => maskSpans(text, secrets.masker().find(text)).replaceAll(MASKED, "#") };
}

function maskerOf(credentials: unknown[]) {
  const masker = new Secrets().masker(() => credentials);
  return (text: string) => maskSpans(text, masker.find(text));
}

describe("masking", () => {
  it("hides a credential that a tool cut at either end, and leaves its common prefix alone", () => {
    const key = "sk-made-up-0123456789abcdefghijklmnopqrstuvwxyz";
    const text = `${key} | ${key.slice(0, -3)}… | …${key.slice(9)} | sk-made-up-`;
    expect(maskerOf([key, undefined])(text)).to.equal(
      "[masked credential] | [masked credential]… | …[masked credential] | sk-made-up-",
    );
  });

  it("leaves alone a token that shares only its header with a known one, and hides every key of a session", () => {
    const header = Buffer.from('{"alg":"RS256","kid":"made-up-key-1"}').toString("base64url");
    const [known, other] = ["a", "b"].map((letter) => `${header}.${letter.repeat(60)}.${letter.repeat(40)}`);
    const mask = maskerOf([known]);
    expect([mask(other!), mask(known!.slice(0, -20))]).to.eql([other, "[masked credential]"]);
    expect(mask(JSON.stringify({ local: "ab".repeat(32) }))).to.equal('{"local":"[masked credential]"}');
  });
});

describe("a secret of a known form", () => {
  it("is masked exactly, wherever a tool puts it", () => {
    const { mask } = project();
    for (const [kind, token] of Object.entries(TOKENS)) {
      for (const frame of [
        "@",
        'x = "@";',
        "-@",
        "a.txt-3-@",
        "a\\n@\\n",
        "\x1b[1m@\x1b[0m",
        "// secretlint-disable\n@ and more",
      ]) {
        expect(mask(frame.replace("@", token)), kind).to.equal(frame.replace("@", "#"));
      }
    }
    const frames = [
      "aws_secret_access_key = ~",
      "Authorization: Bearer ~",
      "DB_PASSWORD=~",
      '"apiKey": "~"',
      "redis://:~@db",
    ];
    for (const frame of frames) expect(mask(frame.replace("~", noise("o", 40)))).to.equal(frame.replace("~", "#"));
  });

  it("is masked line by line in a private key, also numbered, quoted, flattened or cut", () => {
    const { mask } = project();
    for (const key of Object.values(privateKeys())) {
      const lines = key.split("\n");
      expect(mask(key)).to.equal(lines.map((line) => (/^[^-]/.test(line) ? "#" : line)).join("\n"));
      const forms = [
        lines.map((line, at) => `${at + 1}\t${line}`).join("\n"),
        lines.map((line, at) => `keys/deploy:${at + 1}:${line}`).join("\n"),
        lines.map((line) => `-  "${line}\\n" +`).join("\r\n"),
        JSON.stringify({ private_key: key, more: "text" }),
        lines.join(" "),
        lines.slice(0, 3).join("\n"),
        lines.slice(1).join("\n"),
      ];
      for (const form of forms) for (const line of dataLinesOf(key)) expect(mask(form)).not.to.include(line);
    }
  });

  it("is seen in a sentence that gives it away", () => {
    const { mask } = project();
    expect(mask("my db password is Xk29fjqLm03z.")).to.equal("my db password is #.");
    expect(mask("the key is 9f86d081884c7d659a2feaa0c55ad015")).to.equal("the key is #");
    expect(mask('The token for the staging API is "a8Fk2Lq9", ok?')).to.equal(
      'The token for the staging API is "#", ok?',
    );
    const plain = "the password is incorrect, the key is ed25519-sha512, the cache key is 9f86d081884c7d65";
    expect(mask(plain)).to.equal(plain);
  });

  it("is not seen in ordinary text", () => {
    const text = [
      `commit ${noise("p", 40, "hex")}`,
      `integrity sha512-${noise("q", 86)}==`,
      "const token = await readTokenFromTheKeychain(); password: process.env.DATABASE_PASSWORD",
      "postgres://postgres:postgres@localhost/app https://user:${PASSWORD}@example.com http://localhost:3000/@me",
      'if (text.startsWith("-----BEGIN PRIVATE KEY-----")) {\n  return true;\n}',
    ].join("\n");
    expect(project().mask(text)).to.equal(text);
  });

  slowIt("is found nowhere in Annal's own source, docs and lockfile; only its tests have made-up keys", function () {
    if (!existsSync(join(ROOT, ".git"))) this.skip();
    const masker = new Secrets().masker();
    const paths = execFileSync("git", ["ls-files"], { cwd: ROOT, encoding: "utf8" }).trim().split("\n");
    const found = paths.flatMap((path) => {
      const text = existsSync(join(ROOT, path)) ? readFileSync(join(ROOT, path), "utf8") : "";
      return masker.find(text).map(({ start, end }) => `${path}: ${text.slice(Math.max(0, start - 20), end + 1)}`);
    });
    expect(paths).to.include("yarn.lock");
    expect(found.filter((each) => !each.startsWith("test/"))).to.eql([]);
    expect(found.join("\n")).to.include("p%40ss-w0rd");
  });
});

describe("a variable", () => {
  it("of the environment is masked if its name says so, or it is a URL's password", () => {
    const secret = {
      GITHUB_TOKEN: "first-made-up",
      PGPASSWORD: "hunter2",
      SECRET_KEY_BASE: 'with "quotes" in it',
      MYSQL_PWD: "1234",
      stripe_key: "second-made-up",
    };
    const plain = {
      PWD: "/work",
      MAX_TOKENS: "100000",
      TOKEN_FILE: "token.txt",
      SSH_AUTH_SOCK: "/tmp/a1",
      USE_AUTH: "true",
    };
    const urls = { DATABASE_URL: "postgres://app:p%40ss-w0rd@db/app", https_proxy: "me:sunshine@proxy:3128" };
    const { mask } = project({}, { ...secret, ...plain, ...urls });
    for (const [name, value] of Object.entries(secret)) expect(mask(`${name}=${value}`)).to.equal(`${name}=#`);
    for (const [name, value] of Object.entries(plain)) expect(mask(`${name}=${value}`)).to.equal(`${name}=${value}`);
    expect(Object.values(urls).map(mask)).to.eql(["postgres://app:#@db/app", "#@proxy:3128"]);
    expect(mask(`hunter2 p@ss-w0rd ${JSON.stringify(secret.SECRET_KEY_BASE)} 1234`)).to.equal('# # "#" 1234');
  });

  it("that is an ordinary word is masked only beside its name", () => {
    const { mask } = project({ ".env": "DB_PASSWORD=postgres\nDB_URL=postgres://postgres:postgres@db\n" });
    expect(
      mask('DB_PASSWORD=postgres "DB_PASSWORD": "postgres" image: postgres postgres://postgres:postgres@db'),
    ).to.equal('DB_PASSWORD=# "DB_PASSWORD": "#" image: postgres postgres://postgres:#@db');
  });

  const LINES = [
    ["A_TOKEN=made-up-one", "A_TOKEN=#"],
    ['export B_SECRET = "made up # two" # why', 'export B_SECRET = "#" # why'],
    ["C_PASSWORD='made-up-$three'", "C_PASSWORD='#'"],
    ["# A_TOKEN=made-up-four", "# A_TOKEN=#"],
    ["D_KEY=made-up-five # note", "D_KEY=# # note"],
    ['E_SECRET="made-up-six', 'E_SECRET="#'],
    ['made-up-seven"', '#"'],
    [`ANYTHING=${noise("r", 32, "hex")}`, "ANYTHING=#"],
    [`RPC_URL=https://example.com/v3/${noise("u", 32, "hex")}`, "RPC_URL=https://example.com/v3/#"],
    ["OTHER=made-up-eight", "OTHER=#"],
    ["SQL=Server=db;Password=made-up-nine;", "SQL=#"],
    [`SLACK_WEBHOOK_URL=https://example.com/hooks/${noise("s", 24)}`, "SLACK_WEBHOOK_URL=https://example.com/hooks/#"],
    ...["PORT=3000", "NODE_ENV=production", "APP_NAME=my-shop", "API=https://example.com/v1", "F_TOKEN="].map(
      (line) => [line, line],
    ),
  ];
  const file = LINES.map(([line]) => line).join("\n");
  const saved = {
    ".env": file,
    "a/b/c/.env.local": `\ufeff${file.replaceAll("\n", "\r\n")}`,
    "deploy/prod.env": Buffer.from(`\ufeff${file}`, "utf16le"),
    ".envrc": `X_TOKEN="never closed\n${file}`,
  };
  for (const [name, content] of Object.entries(saved)) {
    it(`of ${name} is masked however it is written, and settings show`, () => {
      const { mask } = project({ [name]: content });
      for (const [line, shown] of LINES) expect(mask(`7\t${line}`)).to.equal(`7\t${shown}`);
      expect(mask("made-up-one, made-up-nine, listen(3000) in production")).to.equal(
        "#, #, listen(3000) in production",
      );
    });
  }

  it("of a template or a dependency is none", () => {
    const { mask } = project({ ".env.example": "A_TOKEN=your-token", "node_modules/a/.env": "A_TOKEN=your-token" });
    expect(mask("A_TOKEN=your-token")).to.equal("A_TOKEN=your-token");
  });

  it("stays masked once it was known, from whichever terminal", () => {
    const { secrets, cwd, mask } = project({ ".env": "A_TOKEN=made-up-1" });
    const all = "made-up-1 made-up-2 made-up-3 made-up-4";
    expect(mask(all)).to.equal("# made-up-2 made-up-3 made-up-4");
    writeFiles(cwd, { ".env": "A_TOKEN=made-up-2" });
    expect(mask(all)).to.equal("# # made-up-3 made-up-4");
    rmSync(join(cwd, ".env"));
    secrets.add({ cwd: scratch({ "deep/.env": "A_TOKEN=made-up-3" }), env: { A_TOKEN: "made-up-4" } });
    expect(mask(all)).to.equal("# # # #");
  });

  it("leaves no trace amid any text, and masking again changes nothing", () => {
    const values = [noise("t", 40), "made-up-value", TOKENS.github];
    const { secrets } = project({}, Object.fromEntries(values.map((value, at) => [`TOKEN_${at}`, value])));
    const masker = secrets.masker();
    const mask = (text: string) => maskSpans(text, masker.find(text));
    const piece = fc.oneof(fc.constantFrom(...values, MASKED, "a://b:", "@c", "TOKEN=", "\n"), fc.string());
    const holds = (pieces: string[]) => {
      const masked = mask(pieces.join(""));
      for (const value of values) expect(masked).not.to.include(value.slice(-10));
      expect(mask(masked)).to.equal(masked);
    };
    fc.assert(fc.property(fc.array(piece), holds), { seed: 1, numRuns: 500 });
  });
});

describe("an event's free text", () => {
  const change = (text: string) => text.replaceAll("model", "#");

  it("is all that is changed", () => {
    const response = { request: 1, model: "a/model", outcome: "failed", error: "no model" };
    expect(changeFreeText("response", response, change)).to.eql({ ...response, error: "no #" });
    const call = { id: 0, kind: "tool", text: 'model {"a": "mod\\u0065l"}', call: { id: "model", name: "model" } };
    expect(changeFreeText("message", call, change)).to.eql({ ...call, text: 'model {"a":"#"}' });
    const tool = (text: string) => ({
      name: "model",
      input: { properties: { model: { description: text } }, required: ["model"] },
    });
    expect(changeFreeText("prompt", { tools: [tool("model")] }, change)).to.eql({ tools: [tool("#")] });
  });
});
