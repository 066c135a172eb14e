// The environment of a command: that of the terminal that sent the message, with nothing that waits for a person.

const NO_INTERACTION = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  MANPAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  TERM: "dumb",
  // Git then keeps the message that it proposes, as for an amend or a merge, and refuses an empty one.
  GIT_EDITOR: "true",
};
/** Some programs have an editor in their own configuration, which only their own variable overrides. */
const EDITORS = ["EDITOR", "VISUAL", "HGEDITOR", "JJ_EDITOR", "SVN_EDITOR"];

export function commandEnvironment(cwd: string): NodeJS.ProcessEnv {
  const { GIT_SEQUENCE_EDITOR: _ignored, ...given } = process.env;
  const editors = [...EDITORS, ...Object.keys(given).filter((name) => name.endsWith("_EDITOR"))];
  // As a setting, it overrides the user's files, and yields to a command's own `-c sequence.editor=…`.
  const settings = Number(given.GIT_CONFIG_COUNT) || 0;
  return {
    ...given,
    ...Object.fromEntries(editors.map((name) => [name, "false"])),
    ...NO_INTERACTION,
    GIT_CONFIG_COUNT: String(settings + 1),
    [`GIT_CONFIG_KEY_${settings}`]: "sequence.editor",
    [`GIT_CONFIG_VALUE_${settings}`]: `sh -c "$GIT_EDITOR"' "$@"' --`,
    PWD: cwd,
    // An `annal` that the command starts then knows that it is not the user who calls.
    ANNAL_AGENT: "1",
  };
}
