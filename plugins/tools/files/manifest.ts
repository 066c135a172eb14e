// Whether a call leaves the `annal` key of a package.json as it is.
import { readFile } from "node:fs/promises";
import { relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type GuardContext, isObject, quietly } from "annal/plugin";
import { undefinedIfMissing } from "../../lib/system.ts";

/** Throws unless the text is a JSON object, or empty. */
function sectionOf(text: string): unknown {
  const manifest: unknown = JSON.parse(text.replace(/^\ufeff/, "") || "{}");
  if (!isObject(manifest)) throw new Error("it is not an object");
  return manifest.annal;
}

/** Uses the diff that the user would be shown, so it works for any tool. Returns false if that diff cannot tell. */
export async function keepsAnnalKey(path: string, context: GuardContext): Promise<boolean> {
  try {
    const { text, format } = await context.preview();
    if (format !== "diff") return false;
    const { applyPatch, parsePatch } = await import("diff");
    const isThisFile = (name = ""): boolean => relative(resolve(context.cwd, name.replace(/^[ab]\//, "")), path) === "";
    const patches = parsePatch(text).filter((each) => isThisFile(each.oldFileName) || isThisFile(each.newFileName));
    const [patch, other] = patches;
    // A move brings content that its diff does not show.
    const isMove = [patch?.oldFileName, patch?.newFileName].some((name) => name !== "/dev/null" && !isThisFile(name));
    if (!patch || other || isMove) return false;
    const before = (await readFile(path, "utf8").catch(undefinedIfMissing)) ?? "";
    const after = applyPatch(before, patch, { autoConvertLineEndings: false });
    return (
      after !== false &&
      isDeepStrictEqual(
        quietly(() => sectionOf(before)),
        sectionOf(after),
      )
    );
  } catch {
    return false;
  }
}
