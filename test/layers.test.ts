import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "chai";
import { scratch, writeFiles } from "./support/scratch.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** Lints `files` in a copy of the source, and returns the exit status and each finding as "FILE RULE". */
function lint(files: Record<string, string>) {
  const copy = scratch();
  for (const name of [".oxlintrc.json", "tsconfig.json", "core", "plugins", "tui", "bin"]) {
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  writeFiles(copy, files);
  const args = [join(ROOT, "node_modules/oxlint/bin/oxlint"), "--format", "json", ...Object.keys(files)];
  const { status, stdout } = spawnSync(process.execPath, args, { cwd: copy, encoding: "utf8" });
  const findings = JSON.parse(stdout).diagnostics.map(({ filename, code }: any) => `${filename} ${code}`);
  return { status, findings: findings.sort() };
}

const IMPORTS = {
  static: (path: string) => `import * as other from "${path}";\nexport const used = other;\n`,
  type: (path: string) => `import type * as Other from "${path}";\nexport type Used = typeof Other;\n`,
  dynamic: (path: string) => `export const used = import("${path}");\n`,
};

/** A file for each kind of import, from each folder to its target. */
const importsOf = (pairs: [folder: string, target: string][]) =>
  Object.fromEntries(
    pairs.flatMap(([folder, target], at) =>
      Object.entries(IMPORTS).map(([kind, write]) => [`${folder}/probe-${at}-${kind}.ts`, write(target)]),
    ),
  );

describe("the linter", () => {
  it("passes imports that follow the layers", () => {
    const files = importsOf([
      ["core/journal", "../util/text.ts"],
      ["core/host", "../agent/turn.ts"],
      ["plugins/providers/ollama", "annal/plugin"],
      ["tui", "../core/index.ts"],
      ["bin/services", "../../core/index.ts"],
    ]);
    expect(lint(files)).to.eql({ status: 0, findings: [] });
  });

  it("fails a static, type-only or dynamic import against the layers", () => {
    const files = importsOf([
      ["core/util", "../journal/event.ts"],
      ["core/journal", "../session/fold.ts"],
      ["core/session", "../memory/tree.ts"],
      ["core/memory", "../api/types.ts"],
      ["core/api", "../agent/turn.ts"],
      ["core/agent", "../host/host.ts"],
      ["core/host", "../../bin/main.ts"],
      ["plugins/exporters", "../../core/index.ts"],
      ["plugins/providers/ollama", "../openai/index.ts"],
      ["plugins/lib", "../providers/demo.ts"],
      ["tui", "../core/host/host.ts"],
      ["tui", "../bin/main.ts"],
      ["bin/cli", "../../core/host/host.ts"],
      ["bin/services", "../cli/output.ts"],
      ["bin/services", "../../tui/app.ts"],
    ]);
    const findings = Object.keys(files).map((file) => `${file} eslint(no-restricted-imports)`);
    expect(lint(files)).to.eql({ status: 1, findings: findings.sort() });
  });

  it("fails a cycle, even one of types alone", () => {
    const files = {
      "core/util/a.ts": IMPORTS.static("./b.ts"),
      "core/util/b.ts": IMPORTS.static("./a.ts"),
      "core/util/c.ts": IMPORTS.type("./d.ts"),
      "core/util/d.ts": IMPORTS.type("./c.ts"),
    };
    expect(lint(files)).to.eql({ status: 1, findings: Object.keys(files).map((file) => `${file} import(no-cycle)`) });
  });
});
