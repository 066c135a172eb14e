// Receives a sign-in's redirect, either on a loopback port or pasted by the user.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { failure, type LoginDialog, messageOf } from "annal/plugin";

const QUESTION = "If the browser is on another machine, paste the address that it ends on:";

/** The redirect that a sign-in waits for. */
export interface Expected {
  state: string;
  path: string;
  /** Without it, any free port is taken. */
  port?: number;
}

export interface Callback {
  redirectUri: string;
  /** The parameters of the first request with the right state. */
  received: Promise<URLSearchParams>;
}

/** Listens until the signal aborts. A request with another state, as from an old tab, does not end the wait. */
export async function listen({ state, path, port = 0 }: Expected, signal: AbortSignal): Promise<Callback> {
  const server = createServer();
  const received = new Promise<URLSearchParams>((resolve) => {
    server.on("request", ({ method, url = "" }, response) => {
      const parameters = parametersOf(url);
      const answer = (status: number, text: string, sent?: () => void): unknown =>
        response
          .writeHead(status, { "content-type": "text/plain", "cache-control": "no-store", connection: "close" })
          .end(`${text}\n`, sent);
      if (method !== "GET" || url.split("?")[0] !== path) answer(404, "Not found.");
      else if (parameters.get("state") !== state) answer(400, "This is not the sign-in that Annal is waiting for.");
      else answer(200, "Close this tab, and see the result in Annal.", () => resolve(parameters));
    });
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error: unknown) => {
    const advice = port ? "end the program that has it" : "sign in outside any sandbox";
    throw failure("lasting", `Signing in needs a port on 127.0.0.1 (${messageOf(error)}); ${advice}.`);
  });
  const redirectUri = `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`;
  const close = (): void => server.close().closeAllConnections();
  if (signal.aborted) close();
  else signal.addEventListener("abort", close);
  return { redirectUri, received };
}

/** Asks until it gets this sign-in's address, or one of `words`. Where nobody can type, it never settles. */
export async function pasted<Word extends string = never>(
  { state, path }: Expected,
  dialog: LoginDialog,
  signal: AbortSignal,
  words: Word[] = [],
): Promise<URLSearchParams | Word> {
  for (;;) {
    const answer = await dialog.ask(QUESTION, signal);
    if (answer === undefined || signal.aborted) return new Promise(() => {});
    // An address has no spaces or quotes, but a copy from a terminal or a chat may.
    const address = answer.replace(/[\s"'<>`]/g, "");
    const word = words.find((each) => each === address.toLowerCase());
    if (word) return word;
    const parameters = parametersOf(address);
    const isAnswer = parameters.has("code") || parameters.has("error");
    if (isAnswer && parameters.get("state") === state) return parameters;
    if (isAnswer) dialog.show("That address is cut short, or belongs to another sign-in; use the link above.");
    else if (address)
      dialog.show(`Paste the whole address that has ${path}?code= in it, even if its page did not load.`);
  }
}

function parametersOf(address: string): URLSearchParams {
  return new URLSearchParams(address.slice(address.indexOf("?") + 1).split("#")[0]);
}
