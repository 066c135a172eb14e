// A loopback Ollama beside a loopback Anthropic, for tests of which one a chat is sent to.
import { served } from "./served.ts";
import { type Canned, loopback } from "./wires/loopback.ts";
import { done, lines, message, shown } from "./wires/ollama.ts";

const ANSWER: Canned = lines(message({ content: "local answer" }), done());
export const STALLS: Canned = { ...lines(message({ content: "Thinking it over" })), finally: "lingers" };

/** The local server gives `first` in order, and then always answers. */
export async function localAndCloud(files: Record<string, string> = {}, first: Canned[] = []) {
  const ollama = await loopback({ "/api/show": [shown()], "/api/chat": [...first, ANSWER] });
  const { server: cloud, annal } = await served(files, { OLLAMA_HOST: ollama.url });
  return { annal, cloud, local: () => ollama.to("/api/chat") };
}
