import type { PromptCommand } from "annal/plugin";

const TASK = `Write an AGENTS.md in this project's root, or improve the one that is there. Coding agents read it before \
every task, so it should hold what a capable newcomer would otherwise get wrong, and nothing that a glance at the files tells.

First study the project: its README, manifests, scripts, CI, the settings of its formatter and linter, some typical code \
and tests, the latest commits, and any instructions for other agents, such as CLAUDE.md or .cursor/rules. Then cover:
- the exact commands that install, build, lint and test, and how to run a single test;
- how the parts fit together, where that takes several files to see;
- conventions that differ from the language's usual ones, and files that are generated or must not be edited.

Write only what you have checked in the project, in about 60 lines at most. If the file exists, keep what its authors \
wrote, and change only what is wrong or missing. Other people will read it, so put nothing in it from the user's personal \
instructions, standing rules or earlier chat, and no secret. End by saying what you changed and what you could not check.`;

export const INIT_COMMAND: PromptCommand = {
  name: "init",
  usage: "[WISHES]",
  description: "Have the agent write or improve AGENTS.md",
  expand: (wishes) => (wishes ? `${TASK}\n\nWhat the user wrote after /init comes before all of this.` : TASK),
};
