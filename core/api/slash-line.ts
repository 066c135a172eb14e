// What counts as a slash command, in every interface.

const NAME = String.raw`[\p{L}\p{M}\p{N}_-]+(?:[.:][\p{L}\p{M}\p{N}_-]+)*`;
const ONLY_NAME = new RegExp(`^(?=.{1,64}$)${NAME}$`, "u");
const LINE = new RegExp(String.raw`^/(${NAME})(?:\s(.*))?$`, "su");

/** Such as `help`, `git:commit` or `spec.plan`. */
export const isCommandName = (name: string): boolean => ONLY_NAME.test(name);

/** Undefined for any other line, such as one that starts with a path. */
export function parseSlashLine(line: string): { name: string; args: string } | undefined {
  const [, name, args = ""] = LINE.exec(line) ?? [];
  return name === undefined ? undefined : { name, args: args.trim() };
}
