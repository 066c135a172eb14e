// Collects the licences of the packages whose code is bundled, since they must ship with that code.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./yarn.mjs";

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  if (!license && files.length === 0) throw new Error(`${name} states no licence, so it cannot be bundled.`);
  const facts = [`${name} ${version}`, license, author?.name ?? author].filter(Boolean).join(", ");
  return [facts, ...files.map((file) => readFileSync(join(folder, file), "utf8").trim())].join("\n\n");
}

/** `inputs` are the paths of the bundled files, relative to the checkout. */
export function licensesOf(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = [...folders].sort((a, b) => a.localeCompare(b, "en")).map((folder) => noticeOf(join(root, folder)));
  return `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
