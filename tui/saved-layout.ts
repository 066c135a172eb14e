// Saves the layout and theme from one launch to the next.
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { quietly, readJson, withFileLock, writeJson } from "../core/index.ts";
import { DEFAULT_LAYOUT, type Layout, SIDE_PANES } from "./layout.ts";
import { THEME_NAMES, type ThemeName } from "./theme.ts";

interface Saved {
  layout?: Partial<Layout>;
  theme?: ThemeName;
  /** For each project, the session in its second chat. */
  splits?: Record<string, string | undefined>;
}

const share = (value: unknown, fallback: number): number =>
  typeof value === "number" && value > 0 && value < 1 ? value : fallback;

export class SavedLayout {
  layout: Layout;
  theme: ThemeName | undefined;
  split: string | undefined;
  private readonly path: string;
  /** The values as this launch last read or saved them. */
  private last: Pick<SavedLayout, "layout" | "theme" | "split">;
  private lastWrite: Promise<void> = Promise.resolve();

  constructor(
    home: string,
    private readonly project: string,
  ) {
    this.path = join(home, "ui.json");
    const { layout, theme, splits } = this.read();
    const side = Array.isArray(layout?.side) ? layout.side : DEFAULT_LAYOUT.side;
    this.layout = {
      side: SIDE_PANES.filter((pane) => pane !== "plugin" && side.includes(pane)),
      sideShare: share(layout?.sideShare, DEFAULT_LAYOUT.sideShare),
      direction: layout?.direction === "below" ? "below" : "right",
      splitShare: share(layout?.splitShare, DEFAULT_LAYOUT.splitShare),
    };
    this.theme = THEME_NAMES.find((name) => name === theme);
    this.split = splits?.[project];
    this.last = { layout: this.layout, theme: this.theme, split: this.split };
  }

  /** Writes only what has changed here, so that another terminal's choices stay. */
  save(): Promise<void> {
    const write = (): Promise<void> =>
      withFileLock(this.path, async () => {
        const { layout, theme, split, last } = this;
        const saved = { ...this.read() };
        if (!isDeepStrictEqual(layout, last.layout)) saved.layout = layout;
        if (theme !== last.theme) saved.theme = theme;
        if (split !== last.split) saved.splits = { ...saved.splits, [this.project]: split };
        await writeJson(this.path, saved);
        this.last = { layout, theme, split };
      });
    this.lastWrite = this.lastWrite.then(write, write);
    return this.lastWrite;
  }

  saved(): Promise<void> {
    return this.lastWrite.catch(() => {});
  }

  /** A broken file counts as empty, since nothing in it is worth stopping the chat for. */
  private read(): Saved {
    return quietly(() => readJson<Saved | null>(this.path)) ?? {};
  }
}
