// The commands whose arguments Annal understands. A remembered rule lets only these vary their arguments.

export interface Program {
  /**
   * The flags that delete nothing, force nothing, write no file, follow no link and start no program, in the GNU and
   * the BSD version alike. One that ends in `=` takes the next word as plain text.
   */
  flags: string;
  /** Which operands are text. All others are checked as paths. */
  text?: "first" | "all";
  /** It runs the project's own code, which may take flags of its own. A rule may repeat such a command exactly. */
  runsProject?: true;
}

const DIFF = `-p -s -u -w -b -U -M --cached --staged --stat --shortstat --numstat --name-only --name-status --patch
  --no-patch --unified --word-diff --color --no-color --check --quiet --exit-code --summary --diff-filter`;
const LOG = `${DIFF} -n -i -S= -G= --grep= --oneline --graph --all --decorate --abbrev-commit --max-count --since
  --until --author --format --pretty --date --reverse --follow --merges --no-merges --first-parent`;
const CARGO = "-q -v -p --quiet --verbose --release --workspace --package --all-targets --all-features --lib --tests";

const check = (flags: string): Program => ({ flags, runsProject: true });

/** By the words that name the command. */
export const PROGRAMS = new Map<string, Program>(
  Object.entries({
    basename: { flags: "", text: "all" },
    cat: { flags: "-A -b -e -n -s -t -v" },
    cd: { flags: "" },
    cmp: { flags: "-l -s" },
    cut: { flags: "-b -c -d -f -s" },
    df: { flags: "-h -i -k" },
    diff: { flags: "-b -c -i -q -u -U -w -y --brief --unified" },
    dirname: { flags: "", text: "all" },
    du: { flags: "-a -c -d -h -k -m -s --max-depth" },
    echo: { flags: "-e -n", text: "all" },
    false: { flags: "" },
    grep: {
      flags: `-A -B -C -E -F -H -I -L -P -c -e -h -i -l -m -n -o -q -r -s -v -w -x --color --count --exclude
        --exclude-dir --ignore-case --include --line-number`,
      text: "first",
    },
    head: { flags: "-c -n -q --bytes --lines" },
    jq: { flags: "-S -c -e -r -s --compact-output --raw-output", text: "first" },
    ls: { flags: "-A -F -R -S -a -d -h -i -l -p -r -s -t --all --color" },
    mkdir: { flags: "-p -v --parents" },
    nl: { flags: "-a -b" },
    pwd: { flags: "-L -P" },
    readlink: { flags: "-f" },
    realpath: { flags: "" },
    sleep: { flags: "", text: "all" },
    stat: { flags: "-c" },
    tac: { flags: "" },
    tail: { flags: "-c -f -n -q --bytes --lines" },
    touch: { flags: "-a -c -m" },
    tr: { flags: "-c -d -s", text: "all" },
    true: { flags: "" },
    uname: { flags: "-a -m -r -s" },
    wc: { flags: "-c -l -m -w --bytes --lines --words" },
    which: { flags: "-a", text: "all" },
    whoami: { flags: "" },

    "git add": { flags: "-A -N -n -u -v --all --dry-run --update --verbose" },
    "git blame": { flags: "-L -e -l -s -w --date --porcelain" },
    "git branch": { flags: "-a -r -v --all --contains --list --merged --no-merged --remotes --show-current --verbose" },
    "git commit": { flags: "-a -m= -q -s -v --all --message= --quiet --signoff" },
    "git describe": { flags: "--abbrev --all --always --dirty --long --tags" },
    "git diff": { flags: DIFF },
    "git log": { flags: LOG },
    "git ls-files": { flags: "-c -m -o -s -z --cached --exclude-standard --modified --others" },
    "git rev-parse": { flags: "-q --abbrev-ref --git-dir --is-inside-work-tree --short --show-toplevel --verify" },
    "git shortlog": { flags: "-e -n -s --all --no-merges --since" },
    "git show": { flags: LOG },
    "git status": { flags: "-b -s -u -v --branch --ignored --porcelain --short --untracked-files" },
    "git switch": { flags: "-c -q -t --create --quiet --track" },
    "git tag": { flags: "-a -l -m= -n --annotate --contains --list --message= --points-at --sort" },

    "cargo build": check(CARGO),
    "cargo check": check(CARGO),
    "cargo clippy": check(CARGO),
    "cargo test": check(`${CARGO} --no-fail-fast --nocapture`),
    "go test": check("-v -count -cover -race -run -short"),
    "go vet": check(""),
    "npm test": check("--grep --silent"),
    eslint: check("--max-warnings --quiet"),
    jest: check("-i -t --bail --runInBand --silent --testNamePattern --verbose"),
    mocha: check("-b -g --bail --exit --grep --timeout"),
    mypy: check("--pretty --strict"),
    oxlint: check("--deny-warnings --quiet"),
    pytest: check("-k -m -q -s -v -x --collect-only --exitfirst --lf --maxfail --quiet --tb --verbose"),
    rspec: check("-e --example --fail-fast"),
    tsc: check("-p --noEmit --pretty --project --strict"),
    unittest: check("-k -q -v"),
    vitest: check("-t --run --silent --testNamePattern"),
  } satisfies Record<string, Program>),
);

/** Splits off the flags. Undefined if one of them is not listed for the program. */
export function operandsOf(program: Program, args: string[]): string[] | undefined {
  const flags = new Set(program.flags.split(/\s+/));
  const operands: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const arg = args[at]!;
    if (!/^-./s.test(arg)) operands.push(arg);
    else if (arg === "--") {
      // A script runner passes on the flags that follow. To any other program they are file names.
      if (!program.runsProject && args.slice(at + 1).some((each) => each.startsWith("-"))) return undefined;
    } else {
      const takes = readFlag(flags, arg);
      if (takes === undefined) return undefined;
      // An earlier flag may have taken this one as its value, and then the next word is a flag after all.
      if (!args[at + 1]?.startsWith("-")) at += takes;
    }
  }
  return operands;
}

/** How many of the following words belong to the flag. Undefined if it is not listed. */
function readFlag(flags: Set<string>, arg: string): number | undefined {
  if (flags.has(`${arg}=`)) return 1;
  const [name] = arg.split("=") as [string];
  if (name.length > 2 && (flags.has(name) || flags.has(`${name}=`))) return 0;
  // Short flags may be joined, and may hold a number: `-la`, `-n5`, `-L3,9`.
  for (let at = 1; at < arg.length; at++) {
    if (flags.has(`-${arg[at]}=`)) return at === arg.length - 1 ? 1 : 0;
    if (!flags.has(`-${arg[at]}`) && !/[\d,]/.test(arg[at]!)) return undefined;
  }
  return 0;
}
