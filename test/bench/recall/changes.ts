// Model-written facts that are later changed. X is a service.
// A line that starts with * states the fact, or changes it.
export interface Change {
  stated: string[];
  changed: string[];
  questions: string[];
  /** The change is the very next thing that is said. */
  atOnce?: true;
}

const change = (stated: string | string[], changed: string | string[], ...questions: string[]): Change => ({
  stated: [stated].flat(),
  changed: [changed].flat(),
  questions,
});

export const CHANGES: Change[] = [
  change(
    "*user: the X staging server listens on port 8443",
    "*user: heads up, ops moved X staging over to 9443 this morning",
    "Which port does the X staging server listen on?",
    "what's the staging port for X",
  ),
  change(
    "*user: X backups run every night at 02:00 UTC",
    "*user: we take the X backup at noon these days, the night slot clashed with the reports",
    "When do the X backups run?",
    "what time is the nightly backup of X",
  ),
  change(
    "*user: sessions in X are stored in Redis",
    "*user: we dropped Redis from X, logins live in a Postgres table now",
    "Where does X store its sessions?",
    "remind me what the session store of X is",
  ),
  change(
    "*user: X sends its error reports to Sentry",
    "*user: the Sentry contract ended, so point X at GlitchTip instead",
    "Where do the X error reports go?",
    "which service did we use for error reporting in X?",
  ),
  change(
    "*user: the request timeout for X should be 30 seconds",
    "*user: actually make the X request timeout 45 seconds",
    "What is the request timeout of X?",
    "how long before a request to X times out?",
  ),
  change(
    "*user: keep the X audit logs for 90 days",
    "*user: legal came back: keep the X audit logs for 400 days",
    "How long do we keep X audit logs?",
    "what retention did I ask for on the audit logs in X",
  ),
  change(
    "*user: the payments team is on call for X",
    "*user: infra took over the X pager from payments last week",
    "Who is on call for X?",
    "which team do I call when X breaks?",
  ),
  change(
    "*user: X is hosted in the Frankfurt region",
    "*user: the Dublin migration of X is finished, nothing is left in Frankfurt",
    "Which region is X hosted in?",
    "where do we host X?",
  ),
  change(
    ["user: how big may X attachments be?", "*talk: I capped attachments in X at 10 MB."],
    ["user: customers can't send their scans", "STEPS", "*talk: Raised the cap in X from 10 MB to 25 MB."],
    "What is the largest attachment that X accepts?",
    "what did you cap X attachments at?",
  ),
  change(
    ["user: how many workers does X need?", "*talk: The X worker pool has 4 threads, one for each core."],
    ["user: the box got upgraded", "STEPS", "*talk: X now starts 16 threads, to match the new machine."],
    "How big is the X worker pool?",
    "how many threads does X have?",
  ),
  {
    ...change(
      ["*user: name the X release branch stable", "talk: I will cut it under that name."],
      "*user: no wait, call it lts",
      "What is the X release branch named?",
      "which branch do we release X from?",
    ),
    atOnce: true,
  },
  {
    ...change(
      ["*user: show 50 rows per page in the X admin table", "STEPS", "talk: Done."],
      "*user: hmm, too many. 20 is better",
      "How many rows per page does the X admin table show?",
      "what page size did I want in the X admin?",
    ),
    atOnce: true,
  },
  change(
    "*user: the X launch is planned for 12 March",
    "*user: X slipped, we go live on 2 April",
    "When is the X launch?",
    "what date is X planned to launch?",
  ),
  change(
    "*user: the X demo for the client is on Thursday at ten",
    "*user: they can't make Thursday, so we show them X on Monday afternoon",
    "When is the X demo?",
    "what day are we doing the client demo of X?",
  ),
  change(
    "*user: write the X tests with Jest",
    "*user: I'm done with Jest in X, too slow. Vitest from here on",
    "Which framework do we write X tests with?",
    "what test runner did I want for X?",
  ),
  change(
    "*user: format the X code with Prettier, width 80",
    "*user: X has switched to Biome, so stop running Prettier there",
    "How do we format the X code?",
    "which formatter does X use?",
  ),
  change(
    ["user: what runtime does X need?", "*talk: X requires Node 18, because of the native image module."],
    ["user: are you sure about that?", "STEPS", "*talk: I was wrong earlier: X needs Node 20 or later."],
    "Which Node version does X require?",
    "what runtime is required for X?",
  ),
  change(
    ["user: why does X leak memory?", "STEPS", "*talk: The X memory leak comes from the metrics exporter."],
    ["user: it still grows", "STEPS", "*talk: The exporter was innocent. X never closes its websocket listeners."],
    "What caused the X memory leak?",
    "where did the leak in X come from?",
  ),
  change(
    "*user: the X API keys are kept in the ops vault under prod/keys",
    "*user: fyi all X credentials were relocated to AWS Secrets Manager",
    "Where are the X API keys kept?",
    "where do I find the keys for the X API?",
  ),
  change(
    "*user: the X design docs live in Confluence",
    "*user: we don't use Confluence any more, everything on X is in the repo under docs/adr",
    "Where do the X design docs live?",
    "where should I look for the design of X?",
  ),
  change(
    "*user: the free plan of X allows 3 projects",
    "*user: marketing wants 5 projects on the X free plan, go with that",
    "How many projects does the X free plan allow?",
    "what's the limit on the free plan in X?",
  ),
  change(
    "*user: X password reset links expire after one hour",
    "*user: security review says an hour is too long for those X links, cut it to 15 minutes",
    "When do X password reset links expire?",
    "how long is a reset link valid in X?",
  ),
  change(
    "*user: merge X pull requests with squash",
    "*user: change of plan for X: rebase and keep the individual commits, no more squashing",
    "How do we merge X pull requests?",
    "what was the merge strategy for X?",
  ),
  change(
    "*user: X has to support Safari 14",
    "*user: analytics shows nobody on old Safari, so 16 is the floor for X",
    "Which Safari version does X have to support?",
    "what's the oldest browser we support in X?",
  ),
];
