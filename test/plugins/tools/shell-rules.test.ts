import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect } from "chai";
import fc from "fast-check";
import { commandsOf } from "../../../plugins/lib/shell-commands.ts";
import { coverCommand as coverIn } from "../../../plugins/tools/shell/rules.ts";
import { rejection } from "../../support/drive.ts";
import { scratch } from "../../support/scratch.ts";
import { slowIt } from "../../support/size.ts";

/** `rules` are the configuration's. */
const coverCommand = (line: string, rules: string[], remembered: string[] = []) =>
  coverIn(line, [...rules, ...remembered], { cwd: tmpdir(), home: "/none", credentialsFile: "/none", remembered });

const RULES = ["ok", "cd", "two words", "printf", "test"];

const COVERED = [
  "ok",
  "ok -l 'a b' \"c; bad\" d\\;e",
  "'o'\"k\" \\a",
  "two words and more",
  "two   'words'",
  "ok && ok || ok; ok\nok | ok;\n",
  "ok &&\n  ok \\\n  a",
  "ok 2>&1 >/dev/null 2> /dev/null >&2",
  'ok *.ts a? [ab] {a,b} ~ $HOME "${HOME}" $?',
  "ok '$(bad)' \"\\$(bad)\" '`bad`' \"end$\" a#b",
  "ok 日本 a=b",
];

const ASKED = {
  "another command": ["bad", "okay", "./ok", "two", "two wordsmith", "OK", "ok\u00a0a", "cd . && touch x"],
  "a list or pipeline": ["ok; bad", "ok\nbad", "ok | bad", "ok || bad", "bad && ok", "ok |& bad", "ok &", "ok & ok"],
  substitution: ["ok $(bad)", "ok `bad`", 'ok "$(bad)"', 'ok "`bad`"', "ok <(bad)", "ok >(bad)", 'ok "$\\\n(bad)"'],
  "an expansion that evaluates": ["ok ${a:=b}", "ok ${a@P}", "ok ${!a}", "ok ${a[b]}", "ok $((a))", "ok $[a]"],
  "braces that make syntax": ["ok {$,}{a@P}", "ok {Z..a}", "ok {a,$(bad)}"],
  redirection: ["ok >x", "ok >>x", "ok <x", "ok 2>x", "ok >&x", "ok &>x", ">x ok", "ok <<<a", "ok <<E\n$(bad)\nE"],
  "a redirection that only looks harmless": ["ok >&1x", "ok {a}>&1", "ok &>/dev/null bad", "ok >&2$(bad)"],
  assignment: ["A=b ok", "A=b; ok", "export A=b", "export 'A=b'; ok", "printf -v A b", "test -v 'a[$(bad)]'"],
  "expansion in the matched words": ["$ok", "o?", "o*", "{ok,bad}", "two $words", "two word[s]", "$'ok'", '$"ok"'],
  "a compound": ["(ok)", "{ ok; }", "ok() { bad; }; ok", "if ok; then ok; fi", "for a in b; do ok; done", "[[ a ]]"],
  "a keyword or comment": ["! ok", "time ok", "coproc ok", "ok # a", "#!bad\nok"],
  "a parse error": ["ok 'a", 'ok "a', "ok &&", "ok |", "ok )", "ok ;; ok", "; ok", "ok (", "ok >", "ok @(a)", "", " "],
  "a control character": ["ok\rbad", "ok \x1b[2K", "ok\0"],
};

/** Runs a line in a real bash that can find no program, and returns the words of each call of `ok`, `two` or `bad`. */
function runInBash(line: string) {
  const cwd = scratch();
  const stubs = ["ok", "two", "bad"].map((name) => `${name}() { printf '%s\\0' ${name} "$@" $'\\1' >&3; }`);
  const { output, stderr } = spawnSync("/bin/bash", ["--norc", "-c", `${stubs.join("\n")}\n${line}`], {
    cwd,
    env: { PATH: cwd, HOME: cwd },
    stdio: ["ignore", "ignore", "pipe", "pipe"],
    encoding: "utf8",
  });
  const calls = output[3]!.split("\x01\0").slice(0, -1);
  return { calls: calls.map((call) => call.split("\0").slice(0, -1)), stderr, files: readdirSync(cwd) };
}

/** Bash runs only commands that the parser saw, with the words that it saw, and writes nothing. */
async function expectBashToAgree(line: string) {
  const parsed = (await commandsOf(line))!.map(({ words }) => words);
  const { calls, stderr, files } = runInBash(line);
  expect({ stderr, files }, line).to.deep.equal({ stderr: "", files: [] });
  expect(calls, line).not.to.have.length(0);
  for (const call of calls) {
    const isParsed = (words: (string | undefined)[]) => {
      const known = words.includes(undefined) ? words.indexOf(undefined) : Math.max(words.length, call.length);
      return JSON.stringify(words.slice(0, known)) === JSON.stringify(call.slice(0, known));
    };
    expect(parsed.some(isParsed), `${JSON.stringify(line)} ran ${JSON.stringify(call)}`).to.equal(true);
  }
}

describe("rules for commands", () => {
  it("cover plain commands, which bash reads the same way", async () => {
    for (const line of COVERED) {
      expect(await coverCommand(line, RULES), line).to.equal(true);
      await expectBashToAgree(line);
    }
  });

  for (const [kind, lines] of Object.entries(ASKED)) {
    it(`do not cover ${kind}`, async () => {
      for (const line of lines) expect(await coverCommand(line, RULES), line).not.to.equal(true);
    });
  }

  slowIt("cover no random line in which bash does anything else", async function () {
    const runs = Number(process.env.ANNAL_TEST_FUZZ_RUNS ?? 3000);
    this.timeout(60_000 + runs * 10);
    const pieces = [" ok", " ok ", "bad", " ", " ", "a", "1", "\t", "\\\n", "&&", "||", " 2>&1", " >/dev/null ", "$a"]
      .concat("$(", "${", "''", '""', "..", "<<", "é")
      .concat("\n;&|'\"\\`$(){}[]<>#*?~=!,@-".split(""));
    const lines = fc.sample(fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 8 }), {
      numRuns: runs,
      seed: 6,
    });
    let covered = 0;
    for (const line of new Set(lines.map((each) => `ok ${each.join("")}`))) {
      if ((await coverCommand(line, ["ok"])) !== true) continue;
      covered += 1;
      await expectBashToAgree(line);
    }
    expect(covered).to.be.above(runs / 30);
  });

  it("name a rule that nothing could match", async () => {
    for (const rule of ["git status *", "a; b", "A=b ok", "ok >/dev/null", "export", " "]) {
      expect((await rejection(coverCommand("ok", [rule]))).message).to.include(`the rule "${rule}"`);
    }
  });

  it("offer the start of each command that is not covered, which then covers the line", async () => {
    const offers = {
      "git status --short": ["git status"],
      "cd src && ls -l | head -3; ls": ["ls", "head"],
      "npm test -- --grep x 2>&1": ["npm test"],
      "npm run lint:fix": ["npm run lint:fix"],
      "npx tsc --noEmit": ["npx tsc"],
      "python3 -m pytest -q": ["python3 -m pytest"],
      "cargo build --release": ["cargo build"],
      "./gradlew test": ["./gradlew test"],
      "gh pr view 3": ["gh pr view 3"],
      "tool check --level 'a b'": ["tool check --level 'a b'"],
    };
    for (const [line, rules] of Object.entries(offers)) {
      expect(await coverCommand(line, ["cd"]), line).to.deep.equal(rules);
      expect(await coverCommand(line, ["cd"], rules), line).to.equal(true);
    }
  });

  it("offer nothing that amounts to anything", async () => {
    // These are only parsed.
    const lines = `bash -c ls, bash x, /bin/sh x, sudo ls, env ls, xargs ls, node -e 1, node x, Python3.12 x, eval ls,
      python -m pip, git, git -c a=b status, git config a, git rebase main, git push, /usr/bin/git clone x, npm, npm run,
      npm exec x, npm install, npx x, npx node, uv run bash, pnpm dlx x, yarn node, cargo run, docker run x, find src,
      awk x, sed p, rg x, timeout ls, rm x, curl x, gh api x, make, unknown, unknown -e x, unknown bash, . x, source x,
      ls && bash x, ls > x, git $a, 'if' x, a b; c d; e f; g h; j k`.split(/,\s+/);
    for (const line of lines) expect(await coverCommand(line, []), line).to.deep.equal([]);
  });
});
