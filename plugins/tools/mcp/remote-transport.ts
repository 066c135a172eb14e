// The HTTP transports. The SDK's own neither renew a session that the server forgot, nor end a request whose stream broke.
import { setTimeout as sleep } from "node:timers/promises";
import {
  type FetchLike,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { oneLine } from "annal/plugin";
import { checkHeader, checkUrl, type Endpoint } from "./definition.ts";
import { NoAnswer, NotTaken } from "./failures.ts";
import { fetchFor } from "./http.ts";
import type { StoredLogin } from "./logins.ts";
import { causeOf } from "./tokens.ts";

const GOODBYE_MS = 500;
const RENEWAL_MS = 30_000;

const statusOf = (error: unknown): number => (error instanceof SdkHttpError ? error.status : 0);
const bodyOf = (error: SdkHttpError): string => (typeof error.data.text === "string" ? error.data.text : "");

/** The specification says 404, and many servers say 400. Either way the request did not run. */
const isSessionLost = (error: unknown): boolean =>
  statusOf(error) === 404 ||
  (statusOf(error) === 400 && /session|not initialized/i.test(bodyOf(error as SdkHttpError)));

/** Only a refusal, or a failure before anything was sent, shows that a request did not run. */
function explained(error: unknown): unknown {
  if (error instanceof NotTaken || error instanceof NoAnswer) return error;
  if (!(error instanceof SdkHttpError)) return new NoAnswer(causeOf(error), { cause: error });
  const { status } = error;
  const redirect = /Redirect .*?(?=;|$)/.exec(error.message)?.[0];
  if (status < 400) return new NotTaken(`it answered ${status} (${redirect ?? "a redirect that is not followed"})`);
  const body = bodyOf(error);
  const cause = `it answered ${status}${body && !body.trimStart().startsWith("<") ? `, ${oneLine(body)}` : ""}`;
  return status >= 500 ? new NoAnswer(cause) : new NotTaken(cause);
}

export class RemoteTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why the connection ended, unless Annal chose to end it. */
  fault: string | undefined;
  readonly log = "";
  private readonly fetch: FetchLike;
  private inner!: Transport;
  private handshake: JSONRPCRequest | undefined;
  private renewal: Promise<void> | undefined;
  /** For each request that has no answer yet, by its id, what ends the wait for one. */
  private readonly waiting = new Map<unknown, (answer?: JSONRPCMessage) => void>();
  private closing: Promise<void> | undefined;

  /** `onRenewal` hears that a new session, whose lists may differ, has taken the place of a lost one. */
  constructor(
    private readonly endpoint: Endpoint,
    login: StoredLogin,
    private readonly onRenewal: () => void,
  ) {
    checkUrl(endpoint.url);
    for (const [name, value] of Object.entries(endpoint.headers)) checkHeader(name, value);
    this.fetch = fetchFor(endpoint, login, (fault) => this.fail(fault));
  }

  start(): Promise<void> {
    if (this.endpoint.type === "sse") return this.startOlder();
    return this.use(new StreamableHTTPClientTransport(new URL(this.endpoint.url), { fetch: this.fetch }));
  }

  setProtocolVersion(version: string): void {
    this.inner.setProtocolVersion!(version);
  }

  /** For a request, it settles only with the answer, so that a stream which ends without one fails the request. */
  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if ("method" in message && message.method === "notifications/cancelled")
      this.waiting.get(message.params?.requestId)?.();
    const isHandshake = isJSONRPCRequest(message) && message.method === "initialize";
    if (isHandshake) this.handshake = message;
    const sending = isHandshake ? this.greet(message) : this.sendInSession(message, options);
    const answer = await sending.catch((error: unknown) => Promise.reject(explained(error)));
    if (answer) this.onmessage?.(answer);
  }

  close(): Promise<void> {
    if (this.closing) return this.closing;
    const { inner } = this;
    const goodbye = inner instanceof StreamableHTTPClientTransport && inner.terminateSession().catch(() => {});
    this.closing = Promise.race([goodbye, sleep(GOODBYE_MS, null, { ref: false })]).then(() => inner?.close());
    for (const end of this.waiting.values()) end();
    this.onclose?.();
    return this.closing;
  }

  private use(inner: Transport): Promise<void> {
    if (this.closing) throw new Error("it was stopped");
    this.inner = inner;
    inner.onmessage = (message) => {
      const end = !("method" in message) && this.waiting.get(message.id);
      if (end) end(message);
      else this.onmessage?.(message);
    };
    return inner.start();
  }

  /** The older transport has one stream for all answers, and its session ends with that stream. */
  private async startOlder(): Promise<void> {
    let failure: unknown;
    // Its event source turns any error into text.
    const noting: FetchLike = (url, init) => this.fetch(url, init).catch((error) => Promise.reject((failure = error)));
    const older = new SSEClientTransport(new URL(this.endpoint.url), { fetch: noting });
    await this.use(older).catch((error: unknown) => Promise.reject(failure ?? error));
    older.onerror = (error) => error instanceof SseError && this.fail("its connection was lost");
  }

  /** A server that refuses the first request so may have only the older transport. */
  private async greet(handshake: JSONRPCRequest): Promise<JSONRPCMessage | undefined> {
    try {
      return await this.exchange(handshake);
    } catch (error) {
      if (![400, 404, 405].includes(statusOf(error))) throw error;
      await this.startOlder().catch(() => Promise.reject(error));
      return this.exchange(handshake);
    }
  }

  private async sendInSession(
    message: JSONRPCMessage,
    options?: TransportSendOptions,
  ): Promise<JSONRPCMessage | undefined> {
    await this.renewal;
    const session = this.inner.sessionId;
    try {
      return await this.exchange(message, options);
    } catch (error) {
      if (!session || !isSessionLost(error) || !isJSONRPCRequest(message)) throw error;
      if (this.inner.sessionId === session) this.renewal ??= this.renew().finally(() => (this.renewal = undefined));
      await this.renewal;
      return this.exchange(message, options);
    }
  }

  private async renew(): Promise<void> {
    const answer = await this.exchange(
      { ...this.handshake!, id: "renewal" },
      { requestSignal: AbortSignal.timeout(RENEWAL_MS) },
    );
    if (!answer || "error" in answer) throw new NotTaken("it refused a new session");
    await this.inner.send({ jsonrpc: "2.0", method: "notifications/initialized" });
    this.onRenewal();
  }

  /** Resolves to a request's answer, or to undefined if it was cancelled or needs none. */
  private exchange(message: JSONRPCMessage, options?: TransportSendOptions): Promise<JSONRPCMessage | undefined> {
    if (!isJSONRPCRequest(message)) return this.inner.send(message, options).then(() => undefined);
    return new Promise<JSONRPCMessage | undefined>((resolve, reject) => {
      const onRequestStreamEnd = (): void => reject(new NoAnswer("the connection ended before the answer came"));
      this.waiting.set(message.id, resolve);
      options?.requestSignal?.addEventListener("abort", onRequestStreamEnd);
      this.inner.send(message, { ...options, onRequestStreamEnd }).catch(reject);
    }).finally(() => this.waiting.delete(message.id));
  }

  private fail(fault: string): void {
    if (!this.closing) this.fault = fault;
    void this.close();
  }
}
