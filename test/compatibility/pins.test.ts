// What programs rely on. A change here must only add; then `ANNAL_TEST_PIN=1 npm test -- test/compatibility` pins it.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import type { Options } from "yargs";
import { toJSONSchema } from "zod/mini";
import { builtInBridges } from "../../bin/cli/commands/bridge.ts";
import { COMMANDS, COMMON_FLAGS } from "../../bin/cli/commands/index.ts";
import { schema } from "../../bin/services/config/schema.ts";
import { ROOT } from "../support/cli.ts";
import { filesBelow } from "../support/scratch.ts";

const TYPES = join(ROOT, "dist", "types", "core");

function expectPinned(name: string, lines: string[]) {
  const [path, text] = [join(ROOT, "test", "fixtures", "pins", name), `${lines.join("\n")}\n`];
  if (process.env.ANNAL_TEST_PIN) writeFileSync(path, text);
  expect(text).to.equal(readFileSync(path, "utf8"));
}

/** The top-level statements of a declaration file, without comments, by the name that each declares. */
function declarationsIn(path: string) {
  const code = readFileSync(path, "utf8").replace(/^ *\/\*\*.*?\*\/\n/gms, "");
  return code.split(/^(?=[a-z])/m).flatMap((statement) => {
    const name = /^(?:export )?(?:declare )?(?:interface|type|const) (\w+)/.exec(statement)?.[1];
    return name ? [{ name, path, text: statement.trimEnd() }] : [];
  });
}

/** Each declaration that `roots` lead to. A name means its own file's declaration, or else any exported one. */
function reachableFrom(roots: string[]) {
  const all = filesBelow(TYPES).flatMap(declarationsIn);
  const reached = new Set(all.filter(({ name }) => roots.includes(name)));
  for (const { path, text } of reached) {
    for (const word of text.match(/\b[A-Z]\w+/g) ?? []) {
      const named = all.filter(({ name }) => name === word);
      const own = named.filter((each) => each.path === path);
      for (const each of own.length > 0 ? own : named.filter((other) => other.text.startsWith("export")))
        reached.add(each);
    }
  }
  return Array.from(reached, ({ name, text }) => ({ name, text }));
}

function describeFlags(flags: Record<string, Options> = {}, start = "--") {
  return Object.entries(flags).map(([name, { alias, type, choices }]) =>
    [`  ${start}${name}`, alias && `-${String(alias)}`, choices?.join("|") ?? type].filter(Boolean).join(" "),
  );
}

describe("what programs rely on", () => {
  it("the types of the plugin API and the boundary are as pinned", () => {
    const declarations = reachableFrom(["Plugin", "Client", "ErrorCode"]);
    const sorted = declarations.toSorted((a, b) => (a.name + a.text < b.name + b.text ? -1 : 1));
    expectPinned(
      "types.txt",
      sorted.map(({ text }) => text),
    );
  });

  it("the configuration's schema is as pinned", () => {
    expectPinned("configuration.txt", [JSON.stringify(toJSONSchema(schema, { io: "input" }), null, 1)]);
  });

  it("the commands and their flags are as pinned", async () => {
    const commands = COMMANDS.flatMap(({ usage, positionals, flags }) => [
      usage,
      ...describeFlags(positionals, ""),
      ...describeFlags(flags),
    ]);
    const bridges = (await builtInBridges()).flatMap(({ name, usage, flags }) => [
      name,
      ...Object.keys({ ...usage, ...flags }).map((typed) => `  ${typed}`),
    ]);
    expectPinned("commands.txt", ["every command", ...describeFlags(COMMON_FLAGS), ...commands, ...bridges]);
  });
});
