// These lines are only judged. None of them runs.
import { symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect } from "chai";
import { coverCommand } from "../../../plugins/tools/shell/rules.ts";
import { afterTest, scratch } from "../../support/scratch.ts";
import { slowIt } from "../../support/size.ts";

function project() {
  const outside = scratch({ key: "x" });
  const cwd = scratch({ "a.txt": "", "src/b.ts": "", "src/c.ts": "", ".env": "", "bare/HEAD": "", "flags/-R": "" });
  symlinkSync(outside, join(cwd, "out"));
  symlinkSync(join(outside, "key"), join(cwd, "key.lnk"));
  symlinkSync(join(outside, "new"), join(cwd, "broken"));
  symlinkSync("a.txt", join(cwd, "near"));
  const home = join(cwd, "annal-home");
  const cover = (line: string, remembered: string[] = [], configured: string[] = []) =>
    coverCommand(line, [...configured, ...remembered], { cwd, home, credentialsFile: join(home, "c"), remembered });
  return { cwd, outside, cover };
}

function setVariable(name: string, value: string) {
  const before = process.env[name];
  process.env[name] = value;
  afterTest(() => (before === undefined ? delete process.env[name] : (process.env[name] = before)));
}

const lines = (text: string) => text.split(/ {2,}|\n\s*/);

/** As the first release remembered them too. */
const RULES = ["cat", "cd", "ls", "grep", "diff", "jq", "touch", "mkdir", "echo", "head", "npx tsc", "pytest"]
  .concat(["switch", "branch", "tag", "commit", "diff", "log", "status", "add"].map((name) => `git ${name}`))
  .concat("npm test", "npm audit", "npm run lint", "cargo build", "tool state");

describe("a remembered rule", () => {
  it("covers harmless flags and the project's own paths", async () => {
    const { cwd, cover } = project();
    const covered = `cat a.txt  cat -n src/b.ts near  cat ${cwd}/a.txt  cat src/../a.txt  cat src/*.ts  cat src/{b,c}.ts
      ls -la  cd src && cat b.ts  mkdir -p x/y && touch x/y/z  grep -n '/api/' a.txt  head -n5 a.txt 2>/dev/null
      git switch main  git switch -c topic  git status --short  git commit -am '/usr is ~ fine'  git diff HEAD~1 -- src
      git log --oneline -5 main..HEAD  jq -r .name a.txt  npm test -- --grep x | head -3  npm run lint  tool state
      npx tsc --noEmit  pytest -q src/b.ts::one  echo /etc`;
    for (const line of lines(covered)) expect(await cover(line, RULES), line).to.equal(true);
  });

  slowIt(
    "covers no flag that discards, deletes, forces, writes elsewhere or runs a program, and none is offered",
    async () => {
      const { cover } = project();
      const asked = `git switch -f x  git switch x --force  git switch --discard-changes x  git switch --disc x
      git switch -qf x  git switch -C x  git switch '-'f x  git switch {-f,x}  git branch -D x  git branch -d x
      git branch -M x  git tag -d x  git tag -f x  git commit --amend  git commit -n -m x  git add -f a.txt
      git diff --output=a.txt  git diff --ext-diff  git log --author -S --output=a.txt  git log --author -- --output=a
      grep -R x  grep -f a.txt  cd flags && grep x *  diff -r src src  tool state rm x  tool state --force
      cargo build -f  npm run lint -- --delete`;
      for (const line of lines(asked)) expect(await cover(line, RULES), line).to.deep.equal([]);
    },
  );

  slowIt("covers no path outside the project, however it is written, and none is offered", async () => {
    const { outside, cover } = project();
    const asked = `cat ~/.ssh/id_ed25519  cat ~root/x  cat $HOME/x  cat "\${HOME}"/x  cat ../x  cat src/../../x
      cat ${outside}/key  cat '${outside}'/key  cat ${outside}/*  cat ../*  cat .{.,}/x  cat {a.txt,${outside}/key}
      cat key.lnk  cat *.lnk  cat out/key  cat o*/key  cat out/../x  touch broken  cat -- ${outside}/key
      cat <${outside}/key  cat a.txt >${outside}/x  cd .. && cat x  cd && cat x  cd - && cat x  cd out; cat key
      mkdir x && cat x/../key.lnk  git switch x && cat a.txt  grep -e x ${outside}/key  grep ${outside}/key -e x
      diff src bare  jq -n env  git diff a.txt ${outside}/key  cd bare && git status  cat annal-home/config.json
      echo $TOKEN  echo ${outside}/*  npx tsc --project=${outside}  pytest @${outside}/key  tool state -o${outside}/x
      tool state --to=../x  tool state file:///x  tool state '~/x'`;
    for (const line of lines(asked)) expect(await cover(line, RULES), line).to.deep.equal([]);
  });

  it("covers only the very same command where Annal does not know the arguments", async () => {
    const { cover } = project();
    const others = `npm audit fix  npm run lint -- --fix  tool state list  cargo build --config a.txt  pytest @src/b.ts
      cat .env  head -n2 id_ed25519  touch .annalrc  touch ./-R`;
    for (const line of lines(others)) {
      expect(await cover(line, RULES), line).to.deep.equal([line]);
      expect(await cover(line, [line]), line).to.equal(true);
      expect(await cover(`${line} a.txt`, [line]), line).not.to.equal(true);
    }
    expect(await cover("tool clean", ["tool clean a.txt"])).not.to.equal(true);
  });

  it("gains nothing from a configured rule before it, which itself covers whatever follows its words", async () => {
    const { outside, cover } = project();
    for (const line of [`cd ${outside} && cat key`, "cd $X; cat key", "pushd out; cat key", "ln -s ~ l && cat l/x"]) {
      expect(await cover(line, ["cat"], ["cd", "pushd", "ln"]), line).to.deep.equal([]);
      expect(await cover(line, [], ["cd", "pushd", "ln", "cat"]), line).to.equal(true);
    }
    expect(await cover("git switch -f x", [], ["git switch"])).to.equal(true);
  });

  it("does not follow CDPATH, or reach the dot files of a home that is the project", async () => {
    const { cwd, outside, cover } = project();
    setVariable("CDPATH", outside);
    setVariable("HOME", cwd);
    expect(homedir()).to.equal(cwd);
    for (const line of ["cd src && cat b.ts", "cat .ssh/id_ed25519", "grep -r KEY", "git diff . src"]) {
      expect(await cover(line, RULES), line).to.deep.equal([]);
    }
    expect(await cover("cd ./src && cat b.ts", RULES)).to.equal(true);
  });
});
