// The line at which a JSON text goes wrong.
import { messageOf } from "../../../core/index.ts";

function complaintAbout(json: string): string {
  try {
    JSON.parse(json);
    return "";
  } catch (error) {
    return messageOf(error);
  }
}

const strayTokenIn = (json: string): string | undefined =>
  /^Unexpected token '.+?'(?=, )/.exec(complaintAbout(json))?.[0];

/** As `line N: cause`. A text that is sound, or only ends early, may have none. */
export function faultInJson(json: string): string | undefined {
  const [, cause, position] = /^(.+?)(?: in JSON)? at position (\d+)/.exec(complaintAbout(json)) ?? [];
  if (position) return `line ${json.slice(0, Number(position)).split("\n").length}: ${cause}`;

  // V8 gives no position for a bare word or a curly quote, so this finds the fewest lines that have the fault.
  const token = strayTokenIn(json);
  if (!token) return undefined;
  const lines = json.split("\n");
  let [sound, faulty] = [0, lines.length];
  while (faulty - sound > 1) {
    const middle = (sound + faulty) >> 1;
    if (strayTokenIn(lines.slice(0, middle).join("\n"))) faulty = middle;
    else sound = middle;
  }
  return `line ${faulty}: ${token}`;
}
