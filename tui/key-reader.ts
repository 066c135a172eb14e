import type { Action, Binding, Keymap, Scope } from "./keys.ts";

const REPEATING: Action[] = ["grow", "shrink"];

/** Turns keys into actions, holding the first key of a pair until the second comes. */
export class KeyReader {
  private first: string | undefined;
  /** After `Ctrl+X +`, a bare `+` or `-` goes on resizing. */
  private repeating: string | undefined;

  constructor(private readonly keymap: Keymap) {}

  /** Returns the bindings that can follow, while the first key of a pair is pending. */
  chord(scopes: Scope[]): Binding[] | undefined {
    return this.first === undefined ? undefined : this.keymap.following(this.first, scopes);
  }

  /** Whether a typed character is a key here, and not text. */
  wants(character: string, scopes: Scope[]): boolean {
    const wanted = this.first !== undefined || this.repeated(character, scopes) !== undefined;
    if (!wanted) this.repeating = undefined;
    return wanted;
  }

  read(key: string, scopes: Scope[]): Action | undefined {
    const { first } = this;
    const repeated = this.repeated(key, scopes);
    if (repeated) return repeated;
    this.first = undefined;
    this.repeating = undefined;
    if (first === undefined) {
      if (this.keymap.following(key, scopes).length > 0) this.first = key;
      return this.first === undefined ? this.keymap.find(key, scopes) : undefined;
    }
    // People often still hold Ctrl for the second key.
    const action =
      this.keymap.find(`${first} ${key}`, scopes) ??
      this.keymap.find(`${first} ${key.replace(/^ctrl\+(?![cxz])/, "")}`, scopes);
    if (action && REPEATING.includes(action)) this.repeating = first;
    return action;
  }

  private repeated(key: string, scopes: Scope[]): Action | undefined {
    const action = this.repeating === undefined ? undefined : this.keymap.find(`${this.repeating} ${key}`, scopes);
    return action && REPEATING.includes(action) ? action : undefined;
  }
}
