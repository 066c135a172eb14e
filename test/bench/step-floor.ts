// The least that a step can take: a program that sends Annal's own request again, through the same SDK.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { scratch } from "../support/scratch.ts";
import { bundled } from "./figures.ts";
import type { Model } from "./scale-visit.ts";

const STEPS = 24;

/** Annal waits for the disk three times in a step: for the reply, the call's start, and its result. */
const PROGRAM = `import { open, readFile } from "node:fs/promises";
  import { BaseAnthropic } from "@anthropic-ai/sdk/client";
  import { Messages } from "@anthropic-ai/sdk/resources/messages";
  const [request, log] = [JSON.parse(await readFile("request.json", "utf8")), await open("log", "a")];
  for (const messages = new Messages(new BaseAnthropic()); ; ) {
    for await (const _ of await messages.create(request));
    for (let sync = 0; sync < 3; sync++) await log.write("x".repeat(500)).then(() => log.datasync());
  }`;

export async function stepsOfBareClient(model: Model, env: Record<string, string>) {
  const cwd = scratch({ "main.mjs": await bundled(PROGRAM), "request.json": JSON.stringify(model.lastRequest) });
  let child!: ReturnType<typeof spawn>;
  await model.timeRequestAfter(() => (child = spawn(process.execPath, ["main.mjs"], { cwd, env, stdio: "inherit" })));
  const times = [];
  for (let step = 0; step < STEPS; step++)
    times.push(await model.timeRequestAfter(() => model.say({ type: "text", text: "Again." })));
  child.kill();
  await once(child, "exit");
  return times;
}
