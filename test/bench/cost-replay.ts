// Plays the workload through the real core, built-in plugins and Anthropic SDK, on a simulated clock.
import { setImmediate } from "node:timers/promises";
import { BUILT_INS } from "../../bin/services/built-ins.ts";
import { loadSetup } from "../../bin/services/setup/load.ts";
import { type Client, connect, Home, Host, sumUsage } from "../../core/index.ts";
import { FakeWorld } from "../support/fake-world.ts";
import { afterTest, scratch } from "../support/scratch.ts";
import { setVariables } from "../support/wires/loopback.ts";
import { BYTES_PER_TOKEN, bytesOfBlock, Meter, STEP_SECONDS, summaryBytes } from "./cost-bill.ts";
import { callBlock, type Served, serveModel } from "./model-server.ts";
import { seeded, textSource, workload, type WorkloadTurn } from "./workload.ts";
import { blocksOf } from "../support/anthropic/blocks.ts";

const FILES_KEPT = 20;
const SUMMARY_SECONDS = { least: 3, most: 9 };

/** A leaf's summary begins with its kind. */
function summaryFor(task: string, textOf: (bytes: number) => string) {
  const [, leaf, kind, parent, span] = /(?:message (\d+), of the kind (\w+)|into line (\d+)\+(\d+))[^\n]*$/.exec(task)!;
  const bytes = summaryBytes({ id: Number(leaf ?? parent), n: Number(span ?? 1) });
  const start = kind ? `${kind}: ` : "";
  return start + textOf(bytes - start.length).replaceAll("\n", " ");
}

const noCounts = () => ({
  messages: 0,
  turns: 0,
  turnsThatWaited: 0,
  secondsWaited: 0,
  viewBytes: 0,
  freshTurns: 0,
  filesNeeded: 0,
  filesReadAgain: 0,
  bytesReadAgain: 0,
});

export class Replay {
  readonly world = new FakeWorld();
  readonly meter = new Meter(this.world.now);
  /** Since the warm-up. */
  counts = noCounts();
  private previousCost = [0, 0];
  textBytes = 0;
  host!: Host;
  private client!: Client;
  private readonly chatText = textSource();
  private readonly summaryText = textSource();
  private readonly random = seeded(13);
  private turn!: WorkloadTurn;
  private step = 0;
  /** Requests that the provider has begun, and those of them that only wait for the clock. */
  private requests = { open: 0, asleep: 0 };
  private readonly sleepers = new Set<() => void>();
  private chatAsleep = false;
  private waitingSince: number | undefined;
  private waited = false;
  private attach!: () => Promise<void>;
  /** Of each earlier turn with steps, the largest result, which stands for a file that it read. The newest is first. */
  private readonly files: string[] = [];
  private readonly chooseFile = seeded(17);
  private largestResult = "";
  private onChange = () => {};

  /** With `scripted`, each turn has a host of its own that writes only the summaries it needs, as `annal run` has. */
  constructor(private readonly way: "chat" | "scripted") {}

  /** The first `warmUp` messages are not counted. */
  async run(messages: number, warmUp: number) {
    await this.open();
    let finished = false;
    const playing = this.play(messages, warmUp).finally(() => {
      finished = true;
      this.onChange();
    });
    playing.catch(() => {});
    while (await this.untilAsleep(() => finished)) this.world.advanceToNextTimer();
    await playing;
    const dollars = (await this.costs()).map((cost, at) => cost - this.previousCost[at]!);
    await this.client.close();
    return { agentDollars: dollars[0]!, compactorDollars: dollars[1]! };
  }

  private async open() {
    setVariables(await serveModel((body) => this.answer(body)));
    const [home, cwd] = [new Home(scratch(), this.world), scratch()];
    const setup = await loadSetup({ home, project: cwd, builtIns: BUILT_INS });

    setup.registry.find("tool", "list")!.item.run = async () => {
      await this.chatSleeps(STEP_SECONDS);
      const result = this.chatText(this.turn.steps[this.step++]!.result);
      if (result.length > this.largestResult.length) this.largestResult = result;
      return result;
    };
    const provider = setup.registry.find("provider", "anthropic")!.item;
    const respond = provider.respond.bind(provider);
    provider.respond = (...given) => {
      this.requests.open += 1;
      return Promise.resolve(respond(...given)).finally(() => {
        this.requests.open -= 1;
        this.onChange();
      });
    };

    const flags = { model: "anthropic/claude-sonnet-5-6", compactor: "anthropic/claude-haiku-5-5" };
    const launch = { cwd, flags, attended: false };
    const config = setup.configuration().config;
    config.warmBytes = Number(process.env.BENCH_WARM_BYTES ?? config.warmBytes);
    this.attach = async () => {
      this.host = new Host(await home.openCurrent(cwd), setup, launch);
      this.client = connect(this.host, launch);
      this.client.subscribe((notification) => {
        if (notification.type === "notice") console.log(notification.text);
        if (notification.type === "activity") this.noteWaiting(notification.activity.doing === "waiting-for-summaries");
      });
      await this.client.start({ summaries: this.way === "chat" ? "eager" : "needed" });
    };
    await this.attach();
    afterTest(() => this.client.close());
  }

  private async play(messages: number, warmUp: number) {
    let played = 0;
    let warm = false;
    for (const turn of workload(messages)) {
      await this.chatSleeps(turn.pause);
      if (!warm && played >= warmUp) {
        warm = true;
        this.meter.reset();
        this.previousCost = await this.costs();
        this.counts = noCounts();
      }
      [this.turn, this.step, this.waited] = [turn, 0, false];
      const { outcome, error } = await this.client.result(
        await this.client.submit({ text: this.chatText(turn.prompt) }),
      );
      const added = 2 + 2 * turn.steps.length;
      played += added;
      if (outcome !== "answered" || this.host.session.state.messages !== played) {
        throw new Error(`The turn that ends at message ${played} went otherwise than the workload: ${error}`);
      }
      if (this.largestResult) this.files.unshift(this.largestResult);
      this.files.splice(FILES_KEPT);
      this.largestResult = "";
      if (this.way === "scripted") await this.restart();
      this.counts.messages += added;
      this.counts.turns += 1;
      this.counts.turnsThatWaited += Number(this.waited);
      this.textBytes += turn.steps.reduce((sum, { call, result }) => sum + call + result, turn.prompt + turn.reply);
    }
  }

  /** Closing drops the summaries that are under way, so the server stops waiting to answer them. */
  private async restart() {
    await this.client.close();
    for (const wake of this.sleepers) wake();
    await this.attach();
  }

  /** The agent answers at once. A summary's answer, and with it its cache entries, come at the end of its time. */
  private async answer(body: any): Promise<Served> {
    const { usage, sizes, publish } = this.meter.bill(body);
    let block: Served["block"];
    if (body.tools) {
      if (this.step === 0) this.countOpening(body, sizes.view);
      const step = this.turn.steps[this.step];
      block = step ? callBlock(step.call, this.chatText) : { type: "text", text: this.chatText(this.turn.reply) };
    } else {
      block = { type: "text", text: summaryFor(body.messages[0].content.at(-1).text, this.summaryText) };
      const { least, most } = SUMMARY_SECONDS;
      await this.sleep(least + this.random() * (most - least), (asleep) => (this.requests.asleep += asleep ? 1 : -1));
    }
    publish();
    return { block, usage, outputTokens: Math.round(bytesOfBlock(block) / BYTES_PER_TOKEN) };
  }

  /** A turn needs the file of the last turn half of the time, that of the one before a quarter, and so on. */
  private countOpening(body: any, viewBytes: number) {
    const { counts } = this;
    counts.viewBytes += viewBytes;
    counts.freshTurns += Number(body.messages.length === 1);
    const file = this.files[Math.floor(-Math.log2(this.chooseFile()))];
    if (file === undefined) return;
    const isInSight = blocksOf(body).some(({ block }) => (block.text ?? block.content)?.includes(file));
    counts.filesNeeded += 1;
    counts.filesReadAgain += Number(!isInSight);
    counts.bytesReadAgain += isInSight ? 0 : file.length;
  }

  private noteWaiting(waiting: boolean) {
    const now = this.world.now();
    this.counts.secondsWaited += (now - (this.waitingSince ?? now)) / 1000;
    this.waitingSince = waiting ? now : undefined;
    this.waited ||= waiting;
    this.onChange();
  }

  private chatSleeps(seconds: number) {
    return this.sleep(seconds, (asleep) => (this.chatAsleep = asleep));
  }

  private sleep(seconds: number, setAsleep: (asleep: boolean) => void) {
    setAsleep(true);
    this.onChange();
    return new Promise<void>((resolve) => {
      const wake = () => {
        if (this.sleepers.delete(wake)) setAsleep(false);
        resolve();
      };
      this.sleepers.add(wake);
      this.world.after(Math.round(seconds * 1000), wake);
    });
  }

  /** Real work takes no simulated time: the clock moves only when everything waits for it. False means finished. */
  private async untilAsleep(isFinished: () => boolean) {
    const isAsleep = () =>
      (this.chatAsleep || this.waitingSince !== undefined) && this.requests.open === this.requests.asleep;
    while (!isFinished()) {
      if (!isAsleep()) await new Promise<void>((resolve) => (this.onChange = resolve));
      const { events } = this.host.session.state;
      // The summary queue starts its next lines from an immediate.
      await setImmediate();
      await setImmediate();
      if (isAsleep() && this.host.session.state.events === events) return true;
    }
    return false;
  }

  /** What Annal itself has recorded, for the agent and for the compactor. */
  private async costs() {
    const rows = await this.client.usage();
    return ["agent", "compactor"].map((role) => sumUsage(rows.filter((row) => row.role === role)).cost);
  }
}
