// What masking costs: for a result, for hostile text, and in a large project.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Secrets } from "../../bin/services/secrets/secrets.ts";
import { maskSpans } from "../../core/index.ts";
import { ROOT } from "../support/cli.ts";
import { noise, TOKENS } from "../support/made-up-keys.ts";
import { scratch } from "../support/scratch.ts";
import { median, report } from "./figures.ts";

const HOSTILE = [
  "a",
  "a1",
  " ",
  "a=",
  "A_TOKEN=",
  "://a:",
  "://a:b@c ",
  "eyJ",
  "eyJaaaaaaaa1.",
  "sk-",
  "xoxb-1",
  "SG.a1",
  "Bearer ",
  "-----BEGIN PRIVATE KEY-----\n",
  `${noise("line", 64)}\n-----END PRIVATE KEY-----`,
  `${TOKENS.github} `,
  noise("0", 30),
];

/** Processor time in milliseconds, which other work on the machine hardly changes. */
function time(work: () => unknown) {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

const typical = (work: () => unknown, runs = 50) => median(Array.from({ length: runs }, () => time(work)));

function secretsOf(cwd: string) {
  const secrets = new Secrets();
  secrets.add({ cwd, env: {} });
  return { secrets, mask: (text: string) => maskSpans(text, secrets.masker().find(text)) };
}

export async function measureMasking() {
  const env = Array.from({ length: 200 }, (_, at) => `TOKEN_${at}=${noise(String(at), 40)}\n`).join("");
  const paths = Array.from({ length: 50_000 }, (_, at) => `${at % 50}/${at % 5000}/${at}.ts`);
  const [small, large] = [scratch({ ".env": env }), scratch(Object.fromEntries(paths.map((path) => [path, ""])))];
  // A file that has only just changed is read again each time.
  await setTimeout(2500);

  const { mask } = secretsOf(small);
  for (const name of ["yarn.lock", "core/api/methods.ts"]) {
    const text = readFileSync(join(ROOT, name), "utf8").repeat(3).slice(0, 30_000);
    // A result is masked before it is clipped, and again as it is appended.
    report(
      `30 KB of ${name}, with 200 secrets`,
      typical(() => mask(mask(text))),
      "ms",
      "under 5 ms",
    );
  }
  for (const size of [1, 4]) {
    const times = HOSTILE.map((unit) => time(() => mask(unit.repeat((size * 1e6) / unit.length))));
    report(`the slowest of ${HOSTILE.length} hostile texts of ${size} MB`, Math.max(...times), "ms");
  }

  const project = secretsOf(large);
  report(
    "50,000 files in 5,050 folders: the first search",
    time(() => project.mask("hello")),
    "ms",
  );
  report(
    "  an event",
    typical(() => project.mask("hello")),
    "ms",
  );
  report(
    "  the search after a command",
    typical(() => project.secrets.masker().refresh(), 10),
    "ms",
  );
}
