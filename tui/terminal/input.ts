// Turns what a terminal sends into keys, text, pastes and mouse events. It uses no stream and no timer.
import { usKeyOf, usShifted } from "./layouts.ts";

export type Input =
  /** Such as `enter`, `ctrl+a` or `ctrl+alt+shift+left`, with the modifiers in that order. */
  | { type: "key"; name: string }
  | { type: "text" | "paste"; text: string }
  | { type: "mouse"; action: "wheel-up" | "wheel-down" | "click" | "drag" | "release"; x: number; y: number }
  | { type: "background"; light: boolean }
  | { type: "focus"; focused: boolean };

const PASTE_START = "\x1b[200~";
const PASTE_END = "\x1b[201~";

/** This is well over the largest message. The composer refuses a paste that was cut to this length. */
export const MAX_PASTE_CHARACTERS = 10_000_000;
const MAX_SEQUENCE = 256;

const TEXT = /[^\0-\x1f\x7f]+/y;
const SEQUENCE = /\x1b\x1b?(?:\[\[[A-E]|\[[0-?]*[ -/]*[@-~]|O[@-~])|\x1b\]\d[^\x07\x1b]*(?:\x07|\x1b\\)/y;
const UNFINISHED = /^\x1b(?:\x1b?(?:\[\[|\[[0-?]*[ -/]*|O)?|\](?:\d[^\x07\x1b]*\x1b?)?)$/;

const BY_LETTER: Record<string, string> = {
  A: "up",
  B: "down",
  C: "right",
  D: "left",
  F: "end",
  H: "home",
  M: "enter",
  P: "f1",
  Q: "f2",
  R: "f3",
  S: "f4",
};

const FUNCTION_KEYS = [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24];
const BY_NUMBER: Record<number, string> = {
  1: "home",
  2: "insert",
  3: "delete",
  4: "end",
  5: "pageup",
  6: "pagedown",
  7: "home",
  8: "end",
  ...Object.fromEntries(FUNCTION_KEYS.map((code, at) => [code, `f${at + 1}`])),
};

/** The kitty protocol numbers the keypad's keys from 57399 on. */
const KEYPAD = "0 1 2 3 4 5 6 7 8 9 . / * - + enter = , left right up down pageup pagedown home end insert delete";
const BY_CODE: Record<number, string> = {
  8: "backspace",
  9: "tab",
  13: "enter",
  27: "escape",
  127: "backspace",
  ...Object.fromEntries(KEYPAD.split(" ").map((name, at) => [57_399 + at, name])),
};

const SHIFT = 1;
const ALT = 2;
const CTRL = 4;
const SUPER = 8;

function key(given: string | undefined, modifiers = 0): Input | undefined {
  if (given === undefined || modifiers & SUPER) return undefined;
  const name = modifiers & (CTRL | ALT) ? usKeyOf(given) : given;
  const isCharacter = !/^\w{2,}$/.test(name);
  if (isCharacter && !(modifiers & (CTRL | ALT))) {
    return { type: "text", text: modifiers & SHIFT ? name.toUpperCase() : name };
  }
  const shifted = modifiers & SHIFT && /^[a-z]/i.test(name);
  const prefix = `${modifiers & CTRL ? "ctrl+" : ""}${modifiers & ALT ? "alt+" : ""}${shifted ? "shift+" : ""}`;
  return { type: "key", name: prefix + (name === " " ? "space" : name.toLowerCase()) };
}

function keyOfCode(code: number, modifiers: number): Input | undefined {
  const isPrintable = code >= 0x20 && code <= 0x10ffff && (code < 0xd800 || code > 0xf8ff);
  return key(BY_CODE[code] ?? (isPrintable ? String.fromCodePoint(code) : undefined), modifiers);
}

/** The kitty protocol gives `code:shifted:base`, where `base` is the same key on a US layout. */
function keyOfKitty(codes: string, modifiers: number): Input | undefined {
  const [code = 0, shifted, base] = codes.split(":").map((each) => Number.parseInt(each, 10) || undefined);
  const isShifted = (modifiers & SHIFT) !== 0;
  // Only a non-Latin character is mapped to its US key, so that Dvorak and AZERTY keep their own shortcuts.
  if (base !== undefined && base < 0x7f && code > 0x7f && modifiers & (CTRL | ALT)) {
    const character = String.fromCodePoint(base);
    return key(isShifted ? usShifted(character) : character, modifiers);
  }
  return keyOfCode(isShifted ? (shifted ?? code) : code, modifiers);
}

function keyOfCharacter(character: string, modifiers: number): Input | undefined {
  const code = character.codePointAt(0)!;
  if (code >= 0x20 || code in BY_CODE) return keyOfCode(code, modifiers);
  return key(code === 0 ? " " : String.fromCodePoint(code + 0x40).toLowerCase(), modifiers | CTRL);
}

function mouseOf([button = 0, column = 1, row = 1]: number[], pressed: boolean): Input | undefined {
  const actions = pressed
    ? ({ 0: "click", 32: "drag", 64: "wheel-up", 65: "wheel-down" } as const)
    : ({ 0: "release" } as const);
  const action = actions[(button & ~0b11100) as keyof typeof actions];
  return action ? { type: "mouse", action, x: column - 1, y: row - 1 } : undefined;
}

function backgroundOf(reply: string): Input | undefined {
  const channels = /^\x1b\]11;rgba?:(\w\w)\w*\/(\w\w)\w*\/(\w\w)/.exec(reply)?.slice(1);
  if (!channels) return undefined;
  const [red = 0, green = 0, blue = 0] = channels.map((hex) => Number.parseInt(hex, 16));
  return { type: "background", light: 0.3 * red + 0.59 * green + 0.11 * blue > 128 };
}

/** An unknown sequence is dropped, so it never turns into typed text. */
function parseSequence(whole: string): Input | undefined {
  if (whole[1] === "]") return backgroundOf(whole);
  if (whole === "\x1b[I" || whole === "\x1b[O") return { type: "focus", focused: whole === "\x1b[I" };
  const alt = whole[1] === "\x1b" ? ALT : 0;
  const parameters = whole.slice(alt ? 3 : 2, -1);
  const final = whole.at(-1)!;
  if (parameters === "[") return key(`f${final.codePointAt(0)! - 64}`);
  const numbers = parameters
    .replace("<", "")
    .split(";")
    .map((each) => Number.parseInt(each, 10) || 0);
  if (parameters.startsWith("<")) return mouseOf(numbers, final === "M");
  if (!/^[\d;:]*$/.test(parameters)) return undefined;

  const [first = 0, second = 1, third = 0] = numbers;
  const modifiers = Math.max(0, second - 1) | alt;
  if (final === "u") return keyOfKitty(parameters.split(";")[0]!, modifiers);
  if (final === "~") return first === 27 ? keyOfCode(third, modifiers) : key(BY_NUMBER[first], modifiers);
  return final === "Z" ? key("tab", SHIFT) : key(BY_LETTER[final], modifiers);
}

export class Tokenizer {
  private held = "";
  private pasted: string | undefined;

  /** How long to wait for more input before calling `flush`, if any input is incomplete. */
  get flushDelayMs(): number | undefined {
    if (this.pasted !== undefined) return 3000;
    if (!this.held) return undefined;
    return this.held.length <= 2 ? 40 : 1000;
  }

  push(chunk: string): Input[] {
    const text = this.held + chunk;
    const inputs: (Input | undefined)[] = [];
    this.held = "";
    for (let at = 0; at < text.length;) {
      at = this.pasted === undefined ? this.readOne(text, at, inputs) : this.readPaste(text, at, inputs);
    }
    return inputs.filter((input) => input !== undefined);
  }

  /** Call this when no more input came. A lone escape is then the Esc key, and an unfinished paste ends. */
  flush(): Input[] {
    const { held, pasted } = this;
    this.held = "";
    this.pasted = undefined;
    if (pasted !== undefined) return [pasteOf(pasted)];
    if (/^\x1b+$/.test(held)) return Array.from(held, () => key("escape")!);
    return held.length === 2 ? [key(held[1], ALT)!] : [];
  }

  private readOne(text: string, at: number, inputs: (Input | undefined)[]): number {
    if (text.startsWith(PASTE_START, at)) {
      this.pasted = "";
      return at + PASTE_START.length;
    }
    if (text[at] !== "\x1b") {
      TEXT.lastIndex = at;
      const typed = TEXT.exec(text)?.[0];
      inputs.push(typed ? { type: "text", text: typed } : keyOfCharacter(text[at]!, 0));
      return at + (typed?.length ?? 1);
    }
    if (text.length - at < MAX_SEQUENCE && UNFINISHED.test(text.slice(at))) {
      this.held = text.slice(at);
      return text.length;
    }
    SEQUENCE.lastIndex = at;
    const sequence = text.startsWith(PASTE_START, at + 1) ? undefined : SEQUENCE.exec(text)?.[0];
    if (sequence) {
      inputs.push(parseSequence(sequence));
      return at + sequence.length;
    }
    const next = String.fromCodePoint(text.codePointAt(at + 1)!);
    inputs.push(next === "\x1b" ? key("escape") : keyOfCharacter(next, ALT));
    return at + (next === "\x1b" ? 1 : 1 + next.length);
  }

  private readPaste(text: string, at: number, inputs: (Input | undefined)[]): number {
    const end = text.indexOf(PASTE_END, at);
    const lastEscape = text.lastIndexOf("\x1b");
    const endsInMarker = end < 0 && lastEscape >= at && PASTE_END.startsWith(text.slice(lastEscape));
    const stop = end >= 0 ? end : endsInMarker ? lastEscape : text.length;
    this.pasted += text.slice(at, Math.min(stop, at + MAX_PASTE_CHARACTERS - this.pasted!.length));
    if (end < 0) {
      this.held = text.slice(stop);
      return text.length;
    }
    inputs.push(pasteOf(this.pasted!));
    this.pasted = undefined;
    return end + PASTE_END.length;
  }
}

function pasteOf(text: string): Input {
  return { type: "paste", text: text.replace(/\r\n?/g, "\n") };
}
