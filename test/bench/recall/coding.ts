// Model-written scenes of a coding chat. X is a service, and ~ is a long run of other output.
// A line that starts with * is the evidence for the scene's questions.
import type { Scene } from "./conversations.ts";

export const SERVICES = "billing|gateway|search|mailer|upload|ledger|scheduler|profile|export|audit|inventory|checkout";

const scene = (lines: string[], ...questions: string[]): Scene => ({ subjects: SERVICES, lines, questions });

export const CODING: Scene[] = [
  scene(
    [
      "user: which database should X use?",
      "STEPS",
      "*talk: SQLite. There is one writer, and it saves running a server.",
    ],
    "What did we pick as the X database?",
    "why no separate database server for X",
  ),
  scene(
    [
      "user: start X locally",
      'tool: shell {"command":"npm run start:X"}',
      "*echo: ~\n[X] listening on 0.0.0.0:48213\n~",
      "talk: It is up.",
    ],
    "which port does X listen on",
    "address that X was listening at locally",
  ),
  scene(
    [
      "user: the X tests are flaky, find out why",
      "STEPS",
      "*talk: Two cases shared a temporary folder and raced to delete it. Each has its own now.",
    ],
    "cause of the flakiness in X tests",
    "what race did we find in X",
  ),
  scene(
    ["*user: never deploy X on Fridays, support is off at the weekend", "talk: Understood."],
    "rule about when X deployments are allowed",
    "which day did I forbid deploying X",
  ),
  scene(
    ['tool: read {"path":"src/X/config.ts"}', "*echo: ~\nexport const maxRetryAttempts = 7;\n~"],
    "X max retry attempts",
    "how many times does X retry",
  ),
  scene(
    [
      "user: build X",
      'tool: shell {"command":"make X"}',
      "*echo: ~\nFATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n~",
      "talk: The build crashed.",
    ],
    "X build running out of memory",
    "the allocation failure when building X",
  ),
  scene(
    [
      "user: why is X so slow?",
      "STEPS",
      "*talk: Every row made its own query. Batching them took the page from 4 s to 180 ms.",
    ],
    "how did we speed up X",
    "what made X slow, and how fast is it after batching",
  ),
  scene(
    ["talk: Who should review the X change?", "*user: the platform team, they own it since the reorg"],
    "who reviews changes to X",
    "which team is the owner of X",
  ),
  scene(
    [
      "user: commit the X work",
      'tool: shell {"command":"git commit -am wip"}',
      "*echo: [main 9f3c2ab] Rename X handlers\n 4 files changed, 31 insertions(+)",
      "talk: Committed.",
    ],
    "commit that renamed the X handler",
    "hash of the X renaming",
  ),
  scene(
    [
      "user: upgrade the X dependencies",
      "STEPS",
      "*talk: All done except the YAML parser, which stays pinned at 3.2 because version 4 drops anchors.",
    ],
    "which X dependency could not be upgraded",
    "why is a package pinned in X",
  ),
  scene(
    [
      '*tool: write {"path":"src/X/rate_limiter.py","content":"~\\nREQUESTS_PER_MINUTE = 240\\n~"}',
      "echo: Wrote the file.",
    ],
    "X rate limit per minute",
    "where did you write the limiter of X",
  ),
  scene(
    [
      "user: X went down last night, look at the logs",
      'tool: shell {"command":"journalctl -u X"}',
      "*echo: ~\ntls: handshake failed: certificate has expired\n~",
      "talk: I have renewed it.",
    ],
    "X outage with expired certificates",
    "what did the logs show when X was down",
  ),
  scene(
    ["*user: for X keep amounts as integer cents, floats bit us before", "STEPS", "talk: Converted."],
    "how should X represent money amounts",
    "my preference on floats in X",
  ),
  scene(
    ["user: can we cache X responses?", "talk: For how long may they be stale?", "*user: ten minutes is fine"],
    "how long is the X cache allowed to be stale",
    "cache lifetime agreed for X responses",
  ),
  scene(
    [
      'tool: grep {"pattern":"TODO","path":"src/X"}',
      "*echo: ~\nsrc/X/sync.ts:88: // TODO remove legacyTokenFallback once mobile 5.0 ships\n~",
    ],
    "when can the legacy token fallback in X be removed",
    "X todo about mobile",
  ),
  scene(
    [
      "user: migrate the X schema",
      "STEPS",
      "*talk: It failed on duplicate email addresses, so I rolled it back. Nothing was lost.",
    ],
    "why was the X migration rolled back",
    "duplicates that blocked migrating X",
  ),
];

export const ROUTINE = {
  user: [
    "run the X tests again",
    "fix the lint errors in X",
    "what does this X function do?",
    "add logging to X",
    "update the X docs",
    "why did the build fail?",
    "review my change to the config",
    "look at the slow query in the logs",
  ],
  talk: [
    "The X tests pass now.",
    "I changed the X handler and checked the build.",
    "Done. The X config is read once at start.",
    "That was a missing import in X, and it is fixed.",
    "I updated the docs and committed the change.",
    "The request fails when the cache is empty, so I added a check.",
  ],
  tool: [
    'read {"path":"src/X/index.ts"}',
    'shell {"command":"npm test -- X"}',
    'grep {"pattern":"handler","path":"src/X"}',
    'shell {"command":"git status"}',
    'read {"path":"src/X/config.ts"}',
  ],
};

/** W is any of OUTPUT_WORDS, and N a number. */
export const OUTPUT = [
  "export function W(W: string) { return W.get(N); }",
  "const W = await W.load({ W: N });",
  'import { W } from "../X/W.ts";',
  "  ✓ X W handles the W (N ms)",
  "INFO [X] W W finished in N ms",
  "// The W is checked before the W is used.",
  "if (!W) throw new Error(`missing W`);",
];

export const OUTPUT_WORDS =
  `request response cache token retry limit port database server query row schema email address amount
  handler config memory build test commit version package parser folder team owner review rate minute log error deploy
  timeout session user queue worker buffer stream client socket header payload cursor index batch record`.split(/\s+/);
