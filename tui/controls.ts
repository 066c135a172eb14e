// Hands keys, text and the mouse to the pane that they are meant for.
import { plural } from "../core/index.ts";
import { KeyReader } from "./key-reader.ts";
import type { Action, Binding, Keymap, Scope } from "./keys.ts";
import type { Input } from "./terminal/input.ts";
import { usKeyOf } from "./terminal/layouts.ts";
import { graphemesOf } from "./text/cells.ts";
import type { Windows } from "./windows.ts";

const WHEEL_ROWS = 3;

interface ControlsListener {
  /** Called with an action that the focused pane did not use. */
  action(action: Action): void;
  background(light: boolean): void;
  copy(text: string): void;
}

export class Controls {
  private readonly keys: KeyReader;
  private readonly waiting: Input[] = [];
  private holds = 0;
  /** Work that keys such as Enter wait for, and text does not. */
  private awaited: Promise<void> | undefined;

  constructor(
    private readonly keymap: Keymap,
    private readonly windows: Windows,
    private readonly listener: ControlsListener,
  ) {
    this.keys = new KeyReader(keymap);
  }

  get chord(): Binding[] | undefined {
    return this.keys.chord(this.scopes);
  }

  take(inputs: Input[]): void {
    for (const input of inputs) {
      const { awaited } = this;
      if (awaited && input.type === "key" && this.holds === 0) void this.bufferDuring(() => awaited);
      if (this.holds === 0) this.deliver(input);
      else if (input.type !== "key" || this.keymap.find(input.name, ["global"]) !== "interrupt")
        this.waiting.push(input);
      // Ctrl+C drops the buffered input, as it drops a draft. With nothing buffered, it quits.
      else if (this.waiting.splice(0).length === 0) this.deliver(input);
    }
  }

  /** What is typed while a session opens is meant for that session, so it waits. */
  async bufferDuring(opening: () => Promise<void>): Promise<void> {
    this.holds += 1;
    try {
      await opening();
    } finally {
      this.holds -= 1;
      this.take(this.waiting.splice(0));
    }
  }

  /** Text goes on being typed during `work`. A key such as Enter or Tab waits for it, and so does all that follows that key. */
  holdKeysDuring(work: Promise<void>): Promise<void> {
    const awaited: Promise<void> = work.finally(() => this.awaited === awaited && (this.awaited = undefined));
    return (this.awaited = awaited);
  }

  private get scopes(): Scope[] {
    return [...this.windows.focused.scopes, "global"];
  }

  private deliver(input: Input): void {
    if (input.type === "mouse" && (input.action === "drag" || input.action === "release")) return this.drag(input);
    if (input.type !== "focus") this.windows.selection.clear();
    if (input.type === "key") this.press(input.name);
    else if (input.type === "mouse") this.point(input);
    else if (input.type === "background") this.listener.background(input.light);
    else if (input.type === "paste") this.windows.focused.type?.(input.text, true);
    else if (input.type === "text") this.typeText(input.text);
  }

  private typeText(text: string): void {
    let rest = text;
    while (rest) {
      const [character] = rest;
      const key = usKeyOf(character!);
      if (!this.keys.wants(key, this.scopes) && this.windows.focused.type)
        return this.windows.focused.type(rest, false);
      this.press(character === " " ? "space" : key);
      rest = rest.slice(character!.length);
    }
  }

  private press(key: string): void {
    const endsPair = this.chord !== undefined;
    const action = this.keys.read(key, this.scopes);
    if (!action && !endsPair) this.windows.focused.press?.(key);
    if (action && !this.windows.focused.act(action)) this.listener.action(action);
  }

  private point(mouse: Extract<Input, { type: "mouse" }>): void {
    const { popup } = this.windows;
    const id = this.windows.paneAt(mouse);
    const pane = popup?.pane ?? (id === undefined ? undefined : this.windows.paneOf(id));
    if (mouse.action !== "click") return pane?.scroll(mouse.action === "wheel-up" ? -WHEEL_ROWS : WHEEL_ROWS);
    if (!popup && id !== undefined) this.windows.focusOn(id);
    const point = pane && this.windows.selection.press(pane, mouse);
    if (point) pane.click?.(point);
  }

  private drag(mouse: Extract<Input, { type: "mouse" }>): void {
    const { selection } = this.windows;
    if (mouse.action === "drag") return selection.move(mouse);
    const text = selection.release(mouse);
    if (!text) return;
    this.listener.copy(text);
    selection.report = `Copied ${plural(graphemesOf(text).length, "character")}.`;
  }
}
