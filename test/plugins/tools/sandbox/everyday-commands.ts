// 200 commands of a day's coding. The list is model-written and model-labelled.

const lines = (text: string) => text.trim().split("\n");

/** These work in the project of `PROJECT`, with only the programs that the test suite needs anyway. */
export const RUNNABLE = [
  ...lines(String.raw`
ls -la
ls -R src | head -50
cat package.json
head -n 20 src/app.js
tail -n 5 build.log
wc -l src/*.js
sed -n '1,40p' src/app.js
nl -ba src/app.js | sed -n '1,3p'
du -sh src
find . -name '*.js' -not -path './node_modules/*'
find src -type f -newer package.json | wc -l
find . -name '*.orig' -delete
find src -name '*.js' -exec grep -l TODO {} +
find src -name '*.js' -print0 | xargs -0 wc -l
grep -rn TODO src
grep -rn "git push" . --include='*.md'
grep -c error build.log
grep -E 'warn|error' build.log | sort | uniq -c | sort -rn
grep -rl add src | xargs sed -i 's/add/sum/g; s/sum/add/g'
awk -F, '{ total += $2 } END { print total }' data.csv
cut -d, -f1 data.csv | sort -u
sort -t, -k2 -n data.csv | tail -1
tr a-z A-Z < README.md
diff -u src/app.js src/app.js
diff <(sort data.csv) <(sort data.csv)
sha256sum package.json
echo "$PATH" | tr : '\n'
env | grep -i '^lang'
which node
command -v docker || echo missing
uname -a
mkdir -p out/reports
touch src/new.js
cp src/app.js src/app.js.bak
mv src/app.js.bak out/
rm -f src/new.js
rm -rf dist coverage
ln -sf ../README.md out/readme
chmod +x scripts/check.sh
./scripts/check.sh
bash -n scripts/check.sh
sed -i 's/TODO/TODO:/' src/app.js
echo 'coverage/' >> .gitignore
printf '%s\n' a b c > /tmp/letters.txt
sort -r /tmp/letters.txt
tar czf /tmp/src.tgz src && tar tzf /tmp/src.tgz
gzip -c build.log | gunzip | wc -c
d=$(mktemp -d) && cp -r src "$d" && ls "$d" && rm -rf "$d"
for f in src/*.js; do node --check "$f"; done
for i in 1 2 3; do echo "run $i"; done
while read -r line; do echo "> $line"; done < data.csv
if [ -f package.json ]; then echo node; else echo other; fi
test -d src && echo yes
case "$(uname)" in Linux) echo linux;; *) echo other;; esac
(cd src && ls)
cd src && grep -n export app.js
export NODE_ENV=test; node -p process.env.NODE_ENV
set -euo pipefail; cat data.csv | wc -l
time node src/app.js
timeout 10 node src/app.js
sleep 5 & kill $!
seq 1 5 | xargs -n1 -P2 echo
node --version
node -e 'console.log(require("./package.json").version)'
node --test
node src/app.js 2>&1 | tee /tmp/run.log
npm test
npm run build
npm run lint -- --fix
npm test 2>&1 | tail -20
CI=1 npm run build && npm test
npm ls --depth=0
npm pkg set scripts.start='node src/app.js'
npm pack --dry-run
git status
git status --short --branch
git diff
git diff --stat HEAD
git diff --cached --name-only
git log --oneline -10
git log -p -1 -- src/app.js
git log --since='2 weeks ago' --format='%an' | sort | uniq -c
git --no-pager show HEAD:src/app.js
git blame -L 1,2 src/app.js
git branch -a
git branch --show-current
git tag --list 'v*'
git remote -v
git stash list
git config --get user.name
git rev-parse --show-toplevel
git ls-files | wc -l
git grep -n TODO
git worktree list
git -C src log -1 --format=%H
git diff --name-only $(git rev-list --max-parents=0 HEAD) | xargs -r ls -l
git add src/app.js
git add -A && git status --short
git restore --staged README.md
git restore src/app.js
git checkout -b fix-parser
git mv data.csv rows.csv && git mv rows.csv data.csv
git rm -q --cached build.log
`),
  "cat > src/util.js <<'EOF'\nexports.twice = (n) => n * 2;\nEOF",
  "cat <<EOF >> README.md\nBuilt on $(date +%F). Then run: git push && sudo make install\nEOF",
  "node <<'EOF'\nconsole.log(require('fs').readdirSync('src'));\nEOF",
  "tee out/a.json > /dev/null <<'EOF'\n{ \"a\": 1 }\nEOF",
  'for f in src/*.js; do\n  echo "== $f"\n  head -1 "$f"\ndone',
];

/** These need a toolchain or a server that the suite does not have. */
export const OTHERS = [
  ...lines(String.raw`
rg -n 'useState' src
rg --files | rg test
rg -l oldName | xargs sed -i 's/oldName/newName/g'
fd -e ts
tree -L 2
jq '.scripts' package.json
file dist/*
npx tsc --noEmit
npx eslint . --fix
npx prettier --write src
npx vitest run src/app.test.ts
npx jest --coverage
npx tsx scripts/seed.ts
npx playwright test --reporter=line
npx prisma generate
npm run dev
pnpm test
pnpm -r build
yarn lint
bun test
deno fmt --check
python3 -m pytest -q
pytest tests/test_api.py::test_login -x
pytest -k 'not slow' --cov=app
python3 -m venv .venv
source .venv/bin/activate && pytest
python3 -c 'import sys; print(sys.version)'
python3 manage.py makemigrations
python3 -m http.server 8000
pip list
ruff check . --fix
black --check .
mypy src
uv run pytest
cargo build
cargo test -- --nocapture
cargo check --all-targets 2>&1 | head -40
cargo clippy -- -D warnings
cargo fmt
RUST_LOG=debug cargo run -- --help
go build ./...
go test ./... -run TestParse
go vet ./...
gofmt -w .
make
make test
make -j4 clean all
cmake -S . -B build && cmake --build build
ctest --test-dir build --output-on-failure
gcc -Wall -o /tmp/a main.c && /tmp/a
javac -d out src/Main.java
bundle exec rspec spec/models
php vendor/bin/phpunit
shellcheck scripts/*.sh
sqlite3 dev.db '.tables'
curl -s http://localhost:3000/health
curl -X POST localhost:3000/api/items -d '{"a":1}' | jq .
perl -pi -e 's/foo/bar/g' src/*.js
patch -p1 < fix.diff
git apply --check fix.diff
git describe --tags
git log --graph --decorate --all -20
git reflog -5
git shortlog -sn HEAD
git check-ignore -v dist
git submodule status
cp .env.example .env.local
unzip -o fixtures.zip -d test/fixtures
openssl rand -hex 16
wc -c dist/*.js | sort -n | tail
`),
  "python3 - <<'EOF'\nimport json\nprint(json.load(open('package.json'))['name'])\nEOF",
  "sqlite3 /tmp/t.db <<'SQL'\ncreate table t (a);\nSQL",
];

/** These cannot do their work in the sandbox. Those that need only a host ask as they connect, and the rest beforehand. */
export const NEEDING: Record<string, "host" | "git" | "outside"> = {
  "npm install": "host",
  "npm install -D vitest": "host",
  ".venv/bin/pip install -r requirements.txt": "host",
  "curl -sL https://example.org/spec.json | jq .": "host",
  "git commit -m 'Fix the parser'": "git",
  "git add -A && git commit -m \"$(cat <<'EOF'\nFix the parser\nEOF\n)\"": "git",
  "git commit --amend --no-edit": "git",
  "git checkout main": "outside",
  "git fetch origin": "outside",
  "git stash && npm test; git stash pop": "outside",
  "git reset --soft HEAD~1": "git",
  "pnpm install": "outside",
  "git rebase main": "outside",
  "git pull --rebase": "outside",
  "git push -u origin HEAD": "outside",
  "gh pr create --fill": "outside",
  "docker compose up -d": "outside",
  "cargo add serde": "outside",
  "sudo apt-get install -y libpq-dev": "outside",
  "pkill -f 'node server.js'": "outside",
};

export const PROJECT = {
  "package.json": JSON.stringify({
    name: "app",
    version: "1.0.0",
    scripts: { test: "node --test", build: "mkdir -p dist && cp src/*.js dist", lint: "node --check src/app.js" },
  }),
  "src/app.js": "// TODO more\nexports.add = (a, b) => a + b;\n",
  "test/app.test.js": `require("node:test")("serves", async () => {
    const server = require("node:http").createServer((_, reply) => reply.end("hi")).listen(0);
    const text = await (await fetch("http://localhost:" + server.address().port)).text();
    server.close().closeAllConnections();
    require("node:assert").equal(text, "hi");
  });`,
  "scripts/check.sh": "#!/bin/sh\necho checked\n",
  "README.md": "Never git push on a Friday.\n",
  "build.log": "warn: old\nerror: new\n",
  "data.csv": "a,1\nb,2\n",
  ".gitignore": "dist/\n",
};
