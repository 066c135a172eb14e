// Notices a turn that goes round in circles. The model is warned once, and then asked for its answer.
import { type Advice, type Message, type Plugin, type PluginContext, sha256 } from "annal/plugin";

const REPEATS = 3;
const LONGEST_CYCLE = 3;
const FAILURES = 5;
/** The steps that the model has to act on a warning, and those after which the warning is forgotten. */
const GRACE_STEPS = 2;
const FORGET_STEPS = 20;

/** One response's calls with their results. A call whose result changes, as in waiting for a build, is no repeat. */
interface Step {
  digest: string;
  failed: boolean;
}

interface Watch {
  turn: number | undefined;
  /** The first message that is not in `steps` yet. */
  next: number;
  steps: Step[];
  stepsSinceWarning: number;
}

function stepOf(messages: Message[]): Step | undefined {
  const results = messages.flatMap(({ result }) => result ?? []);
  if (results.length === 0) return undefined;
  const texts = messages.filter(({ call, result }) => call ?? result).map(({ text }) => text);
  return { digest: sha256(JSON.stringify(texts)), failed: results.every(({ outcome }) => outcome !== "done") };
}

function troubleIn(steps: Step[]): string | undefined {
  for (let cycle = 1; cycle <= LONGEST_CYCLE && cycle * REPEATS <= steps.length; cycle++) {
    const latest = steps.slice(-cycle * REPEATS);
    if (!latest.every(({ digest }, at) => digest === latest[at % cycle]!.digest)) continue;
    return cycle === 1
      ? "the same call keeps giving the same result"
      : "the same calls keep taking turns, with the same results";
  }
  const latest = steps.slice(-FAILURES);
  return latest.length === FAILURES && latest.every(({ failed }) => failed) ? "call after call is failing" : undefined;
}

function advise(watch: Watch, { messages }: PluginContext): Advice | undefined {
  const fresh = Array.from({ length: messages.count() - watch.next }, (_, at) => messages.get(watch.next + at));
  watch.next = messages.count();
  if (fresh.some(({ kind }) => kind === "user")) {
    Object.assign(watch, { steps: [], stepsSinceWarning: Infinity });
    return undefined;
  }
  const step = stepOf(fresh);
  if (!step) return undefined;
  watch.steps = [...watch.steps, step].slice(-LONGEST_CYCLE * REPEATS);
  watch.stepsSinceWarning += 1;

  const trouble = troubleIn(watch.steps);
  if (!trouble || watch.stepsSinceWarning < GRACE_STEPS) return undefined;
  if (watch.stepsSinceWarning > FORGET_STEPS) {
    watch.stepsSinceWarning = 0;
    return { tell: `[Annal] You seem to be stuck: ${trouble}. Work out why and try another way, or tell the user.` };
  }
  return {
    tell: `[Annal] You are still stuck: ${trouble}. Make no more calls. Tell the user what you tried, and what is in the way.`,
    stop: `The turn was stopped, since ${trouble}. Ask Annal to go on if that was meant.`,
  };
}

const loopGuard: Plugin = (annal) => {
  const watches = new Map<string, Watch>();
  annal.on("close", ({ session }) => void watches.delete(session));
  annal.on("step", (context) => {
    const { session, turn, messages } = context;
    const watch = watches.get(session);
    if (watch && watch.turn === turn) return advise(watch, context);
    watches.set(session, { turn, next: messages.count(), steps: [], stepsSinceWarning: Infinity });
    return undefined;
  });
};

export default loopGuard;
