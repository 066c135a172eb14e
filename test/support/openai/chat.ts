// The real core, providers and SDK in this process, against the loopback servers.
import { type LoginDialog, type Plugin } from "../../../core/index.ts";
import extractive from "../../../plugins/compactors/extractive/index.ts";
import modelCompactor from "../../../plugins/compactors/model/index.ts";
import openai from "../../../plugins/providers/openai/index.ts";
import { type ChatOptions, openChat } from "../chat.ts";
import { OAuthServer } from "../oauth-server.ts";
import { OpenAIServer } from "../openai-server.ts";
import { afterTest } from "../scratch.ts";

const say: Plugin = (annal) => {
  annal.tool<{ text: string }>({
    name: "say",
    description: "Say a text.",
    input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    effect: "read",
    run: ({ text }) => text,
  });
};

/** For the current test. */
export function setVariables(variables: Record<string, string>) {
  Object.assign(process.env, variables);
  afterTest(() => Object.keys(variables).forEach((name) => delete process.env[name]));
}

/** Both providers point at one server, and OPENAI_API_KEY is set. */
export async function openOpenAIChat(options: ChatOptions = {}) {
  const issuer = await OAuthServer.start();
  const server = await OpenAIServer.start(issuer);
  setVariables({ ...server.env, ...server.planEnv });
  const chat = await openChat({
    ...options,
    config: { retries: 0, ...options.config },
    flags: { model: "openai", compactor: "extractive", ...options.flags },
    plugins: { openai, extractive, modelCompactor, say, ...options.plugins },
  });
  return { issuer, server, chat };
}

/** Not yet signed in. Unless `login` is told otherwise, a browser on this machine agrees, and nobody types. */
export async function openPlanChat(options: ChatOptions = {}) {
  const opened = await openOpenAIChat({ ...options, flags: { model: "chatgpt", ...options.flags } });
  const route = opened.chat.setup.models.route("chatgpt");
  const shown: string[] = [];
  const login = (dialog: Partial<LoginDialog> = {}) =>
    route.provider.login!(route.account(), {
      signal: new AbortController().signal,
      show: (text) => shown.push(text),
      open: (url) => void opened.issuer.approve(url).then((back) => fetch(back)),
      ask: async () => undefined,
      ...dialog,
    });
  return { ...opened, route, shown, login, stored: () => route.account().stored() };
}
