import { type Appearance, type Style, styleOf, tint } from "./text/style.ts";

/**
 * Each use has three styles: for a dark background, for a light one, and without colour. Plain text keeps the
 * terminal's.
 */
const LOOKS = {
  /** This is only for things that need the user's attention. */
  accent: [{ fg: 214, bold: true }, { fg: 166, bold: true }, { bold: true }],
  muted: [{ fg: 246 }, { fg: 242 }, { dim: true }],
  faint: [{ fg: 242 }, { fg: 246 }, { dim: true }],
  band: [{ bg: 235 }, { bg: 255 }, {}],
  /** The half blocks above and below a `band`. */
  bandEdge: [{ fg: 235 }, { fg: 255 }, {}],
  rule: [{ fg: 239 }, { fg: 250 }, { dim: true }],
  user: [{ fg: 110 }, { fg: 25 }, { bold: true }],
  agent: [{ fg: 108 }, { fg: 65 }, {}],
  selected: [{ bg: 237 }, { bg: 254 }, { inverse: true }],
  /** Text that the mouse is selecting. */
  dragged: [{ fg: 231, bg: 24 }, { fg: 16, bg: 153 }, { inverse: true }],
  match: [{ fg: 16, bg: 214 }, { fg: 16, bg: 222 }, { inverse: true }],
  good: [{ fg: 108 }, { fg: 28 }, {}],
  bad: [{ fg: 174 }, { fg: 124 }, { bold: true }],
  added: [{ fg: 114 }, { fg: 28 }, { bold: true }],
  removed: [{ fg: 174 }, { fg: 124 }, { dim: true }],
  addedLine: [{ bg: tint(0x17301f, 236) }, { bg: tint(0xe3f8e6, 194) }, { bold: true }],
  removedLine: [{ bg: tint(0x3a1d22, 235) }, { bg: tint(0xfdebea, 224) }, { dim: true }],
  addedNumber: [{ fg: 157, bg: tint(0x1d4129, 22) }, { fg: 22, bg: tint(0xcdf0d4, 157) }, {}],
  removedNumber: [{ fg: 217, bg: tint(0x50242b, 52) }, { fg: 124, bg: tint(0xfbd7d5, 217) }, {}],
  addedWord: [{ fg: 231, bg: tint(0x26693b, 22) }, { fg: 16, bg: tint(0xa5e8b3, 120) }, { inverse: true }],
  removedWord: [{ fg: 231, bg: tint(0x86303a, 88) }, { fg: 16, bg: tint(0xf9b9b6, 217) }, { inverse: true }],
  code: [{ fg: 152 }, { fg: 30 }, {}],
  link: [{ fg: 110, underline: true }, { fg: 25, underline: true }, { underline: true }],
  keyword: [{ fg: 140 }, { fg: 90 }, { bold: true }],
  string: [{ fg: 150 }, { fg: 28 }, {}],
  number: [{ fg: 180 }, { fg: 94 }, {}],
  name: [{ fg: 110 }, { fg: 25 }, {}],
  comment: [{ fg: 245, italic: true }, { fg: 243, italic: true }, { dim: true }],
} satisfies Record<string, [Appearance, Appearance, Appearance]>;

export type Theme = Record<keyof typeof LOOKS, Style>;

const PALETTES = ["dark", "light", "none"] as const;

/** `auto` follows the terminal's background. */
export const THEME_NAMES = ["auto", ...PALETTES] as const;
export type ThemeName = (typeof THEME_NAMES)[number];

export function themeOf(name: ThemeName, lightBackground: boolean): Theme {
  const palette = name === "auto" ? Number(lightBackground) : PALETTES.indexOf(name);
  return Object.fromEntries(Object.entries(LOOKS).map(([use, looks]) => [use, styleOf(looks[palette]!)])) as Theme;
}
