// Model-written scenes of a chat with long Markdown replies. X is a service, and ~ is 1 to 3 KB of other Markdown.
// A line that starts with * is the evidence. Each mention goes into another long reply, and does not answer the questions.
import { SERVICES } from "./coding.ts";
import type { Scene } from "./conversations.ts";

export interface ReplyScene extends Scene {
  mentions: string[];
}

const scene = (lines: string | string[], mentions: string[], ...questions: string[]): ReplyScene => ({
  subjects: SERVICES,
  lines: [lines].flat(),
  mentions,
  questions,
});

export const REPLIES: ReplyScene[] = [
  scene(
    "*user: X webhooks get five delivery attempts, then we give up",
    [
      "- **Webhook delivery**: X logs each delivery attempt, so you can see how many attempts a webhook took.",
      "If a webhook from X fails, the number of retries should be configurable. Many providers retry delivery for days.",
    ],
    "How many delivery attempts do X webhooks get?",
    "how often did I say a failed X webhook is retried?",
  ),
  scene(
    "*user: invoices from X are numbered per calendar year, starting at 1000",
    [
      "### Invoice numbers\n\nThe X invoice list sorts by number. Invoices that are not numbered yet go at the start.",
      "| X invoices | `invoice_number` | unique, indexed | the numbering scheme is up to you |",
    ],
    "How are X invoices numbered?",
    "what number do the invoices in X start at?",
  ),
  scene(
    [
      "user: compare the options for X's job queue",
      "STEPS",
      "*talk: ~\n\nI recommend pg-boss for the X job queue, since you already run Postgres.\n\n~",
    ],
    ["A job queue would let X answer at once. Which queue library to use is a separate decision."],
    "Which job queue did you recommend for X?",
    "what was your suggestion for background jobs in X?",
  ),
  scene(
    [
      "user: audit the X container image",
      "STEPS",
      "*talk: ~\n\nThe X image weighs 1.4 GB, and 900 MB of that is a Chromium that nothing calls.\n\n~",
    ],
    ["3. Build the X container image in two stages. A large image is slow to pull, so check its size in CI."],
    "Why was the X container image so large?",
    "how much does the X image weigh?",
  ),
  scene(
    "*user: our biggest X customer is a hospital chain, so no patient names in the logs, ever",
    [
      "Structured logs make it easy to filter X requests by customer. The biggest gain is in support, where names of fields matter.",
      "- Decide what must never appear in the X logs\n- Add a customer id to each log line",
    ],
    "Who is the biggest customer of X?",
    "what must never go in the X logs?",
  ),
  scene(
    "*user: the X load test target is 800 requests a second",
    [
      "## Load testing X\n\nRun the load test against a copy, never the live target. Watch requests per second and the error rate.",
      "I have not run a load test on X, so I cannot say what throughput it reaches.",
    ],
    "What is the load test target for X?",
    "what throughput does X have to reach under load?",
  ),
  scene(
    ["user: which timezone do X reports use?", "STEPS", "*talk: Europe/Lisbon, hard-coded in the scheduler."],
    [
      "**Timezones.** X reports group rows by day, so the timezone that a report uses changes its totals.",
      "The X report header should print the timezone in use, next to the date range.",
    ],
    "Which timezone do the X reports use?",
    "remind me what time zone X reporting is in",
  ),
  scene(
    ["talk: What should X do when the currency is unknown?", "*user: reject the order, don't guess euros"],
    [
      "X reads the currency from the order. An unknown currency, a missing amount and a negative total all need handling.",
      "- [ ] Test X with an unknown currency code\n- [ ] Decide on rounding",
    ],
    "What did I decide X does with an unknown currency?",
    "how should X handle currencies it doesn't know?",
  ),
  scene(
    [
      "user: review the X auth flow",
      "STEPS",
      "*talk: ~\n\n**The serious one:** X accepts a refresh token after logout, because revocation only clears the cookie.\n\n~",
    ],
    ["The X auth flow has three steps: login, token refresh and logout. I will review each in turn."],
    "What serious problem did you find in the X auth review?",
    "what was wrong with logout in X?",
  ),
  scene(
    [
      "user: plan the X database split",
      "STEPS",
      "*talk: ~\n\nThe cutover needs about twelve minutes of downtime for X, while the sequences are copied.\n\n~",
    ],
    ["Any X database change should state its downtime up front, and how long a rollback would need."],
    "How much downtime does the X database split need?",
    "how long did you estimate the X cutover would take?",
  ),
  scene(
    "*user: feature flags in X are named team.feature, all lower case",
    [
      "Put the new X page behind a feature flag. Flags are cheap, but a badly named flag is never removed.",
      "### Conventions\n\nX has no written naming convention for feature flags, metrics or queues.",
    ],
    "How are feature flags named in X?",
    "what's our naming convention for X flags?",
  ),
  scene(
    "*user: don't touch the X vendor folder, it's patched by hand for the ARM build",
    [
      "I searched all of X except the `vendor` folder, and did not touch generated files.",
      "| `X/vendor/` | 212 files | third-party code | a folder to leave out of linting |",
    ],
    "Why can't we touch the vendor folder in X?",
    "what was special about X's vendored code?",
  ),
  scene(
    "*user: the X budget for cloud spend is 600 a month",
    [
      "Cloud spend for X is mostly storage. Set a monthly budget alert so that the cost cannot creep up.",
      "This would raise the monthly cost of X a little; whether that fits the budget is your call.",
    ],
    "What is the monthly cloud budget of X?",
    "how much are we allowed to spend on X?",
  ),
  scene(
    "*user: X ships in English, Polish and Turkish, nothing else for now",
    [
      "## Translations\n\nX loads one file for each language that it ships in. Languages with long words may break the layout.",
      "To support more languages, X needs plural rules and a translated date format.",
    ],
    "Which languages does X ship in?",
    "do we translate X into Turkish?",
  ),
  scene(
    [
      "user: profile the X start-up",
      "STEPS",
      "*talk: ~\n\nOf the nine seconds that X takes to boot, seven go to compiling JSON schemas.\n\n~",
    ],
    ["Start-up time matters for X because each deploy boots it again. A profile would show where the seconds go."],
    "Where does the X start-up time go?",
    "why does X take so long to boot?",
  ),
  scene(
    [
      "user: check the X licences",
      "STEPS",
      "*talk: ~\n\nOne dependency of X, the PDF renderer, is under the AGPL, and you would have to replace it before selling.\n\n~",
    ],
    ["Add a licence check to the X pipeline, so that a new dependency with a problem licence fails the build."],
    "Which X dependency had a licence problem?",
    "was anything in X under AGPL?",
  ),
  scene(
    ["user: how do I seed X locally?", "*talk: Run `make fixtures` with the tunnel closed."],
    [
      "1. Clone X\n2. Install\n3. Seed the local database\n4. Start X locally and open the dashboard",
      "The X seed data is out of date: seeding locally creates users with no roles.",
    ],
    "How do I seed X locally?",
    "what was the command for X seed data again?",
  ),
  scene(
    "*user: deleted accounts in X stay recoverable for a fortnight",
    [
      "When an account is deleted, X marks the row. How long deleted accounts stay is a policy question, and recovering one is a single update.",
      "- Soft delete for X accounts\n- A job that purges what is no longer recoverable",
    ],
    "How long can a deleted X account be recovered?",
    "what's the grace period for deleted accounts in X?",
  ),
];
