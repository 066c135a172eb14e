// One server through the official client. Answers are read loosely, so that one odd tool or block spoils no other.
import { Client, SdkError } from "@modelcontextprotocol/client";
import {
  afterRunningFor,
  isObject,
  type JsonObject,
  messageOf,
  type ProcessSpec,
  type ToolContext,
  type ToolResult,
} from "annal/plugin";
import { describeProgress, describeResult } from "./results.ts";
import { ServerProcess } from "./transport.ts";
import * as z from "zod/mini";

declare const ANNAL_VERSION: string | undefined;

const MOST_PAGES = 100;
const MOST_LISTED_TOOLS = 2000;
const LONGEST_CALL_MS = 3_600_000;

const TOOL_PAGE = z.object({ tools: z.array(z.unknown()), nextCursor: z.nullish(z.string()) });
const ANY_RESULT = z.looseObject({});

/** The client's own timer counts the time in which Annal is suspended, and would drop an answer that came in time. */
const NO_TIMEOUT = { timeout: 2 ** 31 - 1 };

export class Connection {
  readonly process: ServerProcess;
  /** The server's tools may differ from those last listed. */
  stale = true;
  private readonly client = new Client({
    name: "annal",
    version: typeof ANNAL_VERSION === "string" ? ANNAL_VERSION : "0.0.0",
  });

  /** `onFault` hears that the server has gone by itself. */
  constructor(spec: ProcessSpec, onFault: (fault: string) => void) {
    this.process = new ServerProcess(spec);
    this.client.onclose = () => this.process.fault && onFault(this.process.fault);
    this.client.setNotificationHandler("notifications/tools/list_changed", () => void (this.stale = true));
  }

  connect(): Promise<void> {
    return this.client.connect(this.process, NO_TIMEOUT);
  }

  /** Reads every page of the list. `signal` limits the time for all of them together. */
  async listTools(signal?: AbortSignal): Promise<JsonObject[]> {
    this.stale = false;
    if (!this.client.getServerCapabilities()?.tools) return [];
    let tools: JsonObject[] = [];
    let params = {};
    for (let pages = 0; pages < MOST_PAGES && tools.length <= MOST_LISTED_TOOLS; pages++) {
      const page = await this.client.request({ method: "tools/list", params }, TOOL_PAGE, { ...NO_TIMEOUT, signal });
      tools = tools.concat(page.tools.filter(isObject) as JsonObject[]);
      if (!page.nextCursor && tools.length <= MOST_LISTED_TOOLS) return tools;
      params = { cursor: page.nextCursor };
    }
    throw new Error(`it lists over ${MOST_LISTED_TOOLS} tools or ${MOST_PAGES} pages`);
  }

  /** Gives up after `seconds` with neither an answer nor progress. The server is told of that, and of a cancel. */
  async call(
    name: string,
    input: JsonObject,
    seconds: number,
    { signal, progress }: Pick<ToolContext, "signal" | "progress">,
  ): Promise<ToolResult> {
    const ending = new AbortController();
    const end = (): void => ending.abort(signal.reason);
    if (signal.aborted) end();
    signal.addEventListener("abort", end);
    const stopTotal = afterRunningFor(LONGEST_CALL_MS, end);
    let stopSilence = afterRunningFor(seconds * 1000, end);
    try {
      const result = await this.client.request(
        { method: "tools/call", params: { name, arguments: input } },
        ANY_RESULT,
        {
          ...NO_TIMEOUT,
          signal: ending.signal,
          onprogress(update) {
            stopSilence();
            stopSilence = afterRunningFor(seconds * 1000, end);
            progress(describeProgress(update));
          },
        },
      );
      return describeResult(result as JsonObject);
    } catch (error) {
      const unsure = (cause: string): ToolResult => ({
        text: `${cause}; the call may have taken effect.`,
        failed: true,
      });
      if (signal.aborted) return unsure("The turn was interrupted, and the server was told to stop");
      if (ending.signal.aborted)
        return unsure(`The server gave no answer in time (${seconds} s of silence, or an hour in all)`);
      if (this.process.fault) return unsure(`The server stopped, as ${this.process.fault}`);
      if (error instanceof SdkError) return unsure(messageOf(error));
      return { text: messageOf(error), failed: true };
    } finally {
      stopTotal();
      stopSilence();
      signal.removeEventListener("abort", end);
    }
  }
}
