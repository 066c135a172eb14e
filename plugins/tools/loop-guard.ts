// Detects a turn that is stuck in a loop. The model is warned once, and then asked for its answer.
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

interface TurnState {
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

function loopIn(steps: Step[]): string | undefined {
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

function advise(state: TurnState, { messages }: PluginContext): Advice | undefined {
  const fresh = Array.from({ length: messages.count() - state.next }, (_, at) => messages.get(state.next + at));
  state.next = messages.count();
  if (fresh.some(({ kind }) => kind === "user")) {
    Object.assign(state, { steps: [], stepsSinceWarning: Infinity });
    return undefined;
  }
  const step = stepOf(fresh);
  if (!step) return undefined;
  state.steps = [...state.steps, step].slice(-LONGEST_CYCLE * REPEATS);
  state.stepsSinceWarning += 1;

  const loop = loopIn(state.steps);
  if (!loop || state.stepsSinceWarning < GRACE_STEPS) return undefined;
  if (state.stepsSinceWarning > FORGET_STEPS) {
    state.stepsSinceWarning = 0;
    return { tell: `[Annal] You seem to be stuck: ${loop}. Work out why and try another way, or tell the user.` };
  }
  return {
    tell: `[Annal] You are still stuck: ${loop}. Make no more calls. Tell the user what you tried, and what is in the way.`,
    stop: `The turn was stopped, since ${loop}. Ask Annal to go on if that was meant.`,
  };
}

const loopGuard: Plugin = (annal) => {
  const states = new Map<string, TurnState>();
  annal.on("close", ({ session }) => void states.delete(session));
  annal.on("step", (context) => {
    const { session, turn, messages } = context;
    const state = states.get(session);
    if (state && state.turn === turn) return advise(state, context);
    states.set(session, { turn, next: messages.count(), steps: [], stepsSinceWarning: Infinity });
    return undefined;
  });
};

export default loopGuard;
