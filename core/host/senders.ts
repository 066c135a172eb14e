// Saves the directory, flags and environment of each pending input, so that the input outlives its terminal. An
// environment holds keys, so it is sealed in a file until the input ends, and never enters the database.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { settingsOf } from "../agent/chat-settings.ts";
import { chosenModel } from "../agent/choice.ts";
import type { Environment, Launch, Runtime } from "../agent/runtime.ts";
import { openJson, type Sealer, sealerOf, sealJson } from "../journal/seal.ts";
import { indexKeys } from "../session/projection.ts";
import { type Mode, type Settings, stricter } from "../session/settings.ts";
import { AnnalError, messageOf, quietly } from "../util/errors.ts";
import { sha256 } from "../util/text.ts";

/** Variables that tell two terminals apart without saying anything about the work. */
const OF_THE_TERMINAL =
  /^(_|SHLVL|(OLD)?PWD|LINES|COLUMNS|COLORTERM|COLORFGBG|WINDOW(ID)?|STY|GPG_TTY|SSH_(TTY|CLIENT|CONNECTION)|XDG_SESSION_ID|(TERM|TMUX|ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME_TERMINAL|VTE|ZELLIJ|WT)(_.*)?|(ATUIN|STARSHIP|MCFLY)_\w+)$/;

/** Whether a command would do the same with either environment. */
export function areAlike(one: Environment, other: Environment): boolean {
  return Object.keys({ ...one, ...other }).every((name) => one[name] === other[name] || OF_THE_TERMINAL.test(name));
}

interface Sender {
  cwd: string;
  folders?: string[];
  env: Environment;
  /** The flags, including the model that was in effect. */
  flags: Partial<Settings>;
  mode: Mode;
  /** The session's own settings at the time. */
  saved: Partial<Settings>;
}

export class Senders {
  constructor(private readonly runtime: Runtime) {}

  /** Call it within `runAs`, before the input is journaled. */
  save(input: string, launch: Launch): void {
    const { runtime } = this;
    const settings = settingsOf(runtime, launch);
    const model = quietly(() => chosenModel(runtime, settings));
    const sender: Sender = {
      cwd: launch.cwd,
      folders: launch.folders,
      env: launch.env ?? runtime.environment,
      flags: { ...launch.flags, model: model?.standIn ? settings.model : model?.name },
      mode: settings.mode,
      saved: runtime.session.choices.settings,
    };
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.fileOf(input), sealJson(this.sealer, sender), { mode: 0o600 });
    } catch (error) {
      throw new AnnalError(
        "storage",
        `The message could not be stored (${messageOf(error)}); free some space and send it again.`,
      );
    }
  }

  /** The saved launch, updated with settings made in the session since. Undefined if its file is lost. */
  restore(input: string): Launch | undefined {
    const sender = quietly(() => openJson<Sender>(this.sealer, readFileSync(this.fileOf(input))));
    if (!sender) return undefined;
    const { cwd, folders, env, flags, mode, saved } = sender;
    const { settings } = this.runtime.session.choices;
    const isSetSince = (name: string): boolean => settings[name as keyof Settings] !== saved[name as keyof Settings];
    const kept = Object.entries(flags).filter(([name]) => !isSetSince(name));
    const launch: Launch = { cwd, folders, env, flags: Object.fromEntries(kept), attended: false };
    if (!isSetSince("mode")) launch.flags.mode = stricter(mode, settingsOf(this.runtime, launch).mode);
    return launch;
  }

  remove(input: string): void {
    quietly(() => rmSync(this.fileOf(input)));
  }

  /** Removes the files of ended inputs that a crash left behind. */
  sweep(pending: string[]): void {
    const kept = new Set(pending.map(indexKeys.input));
    for (const name of quietly(() => readdirSync(this.folder)) ?? []) {
      const hasEnded = !kept.has(name) && this.runtime.session.journal.store.get(name) !== undefined;
      if (hasEnded) quietly(() => rmSync(join(this.folder, name)));
    }
  }

  private get folder(): string {
    return join(this.runtime.home.path, "run", `${this.runtime.session.id}.senders`);
  }

  private fileOf(input: string): string {
    return join(this.folder, indexKeys.input(input));
  }

  /** Its key comes from the writer key, which even a public session keeps secret. */
  private get sealer(): Sealer {
    const { keys, world } = this.runtime.session.journal;
    return sealerOf(sha256(`annal senders ${keys.writer}`), world);
  }
}
