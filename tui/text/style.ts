/** A cell's look, packed as blessed packs it: flags, then a 9-bit foreground and background. */
export type Style = number;

const DEFAULT_COLOUR = 0x1ff;

/** blessed's own flags are bold, underline and inverse; the rest are drawn by Annal's screen. */
const FLAGS = {
  bold: { bit: 1, code: 1 },
  underline: { bit: 2, code: 4 },
  inverse: { bit: 8, code: 7 },
  italic: { bit: 32, code: 3 },
  dim: { bit: 64, code: 2 },
  strike: { bit: 128, code: 9 },
};

export type Appearance = { fg?: number; bg?: number } & { [Flag in keyof typeof FLAGS]?: boolean };

/** The colours that are numbered after the palette's 256. */
const tints: { rgb: number; nearest: number }[] = [];

/** Returns the number of a 24-bit colour. A terminal without those gets the palette's colour `nearest`. */
export const tint = (rgb: number, nearest: number): number => 255 + tints.push({ rgb, nearest });

function codeOf(colour: number): string {
  if (colour < 256) return `5;${colour}`;
  const { rgb, nearest } = tints[colour - 256]!;
  const hasTrueColour = /^(truecolor|24bit)$/.test(process.env.COLORTERM ?? "");
  return hasTrueColour ? `2;${rgb >> 16};${(rgb >> 8) & 255};${rgb & 255}` : `5;${nearest}`;
}

export function styleOf(look: Appearance): Style {
  const flags = Object.entries(FLAGS).reduce(
    (sum, [name, { bit }]) => (look[name as keyof Appearance] ? sum | bit : sum),
    0,
  );
  return (flags << 18) | ((look.fg ?? DEFAULT_COLOUR) << 9) | (look.bg ?? DEFAULT_COLOUR);
}

export const PLAIN = styleOf({});
export const BOLD = styleOf({ bold: true });

/** These two flags draw nothing. A gutter is left out of a selection, and a continued row joins the one above it. */
export const GUTTER: Style = PLAIN | (256 << 18);
export const CONTINUED: Style = PLAIN | (512 << 18);

export const hasFlag = (style: Style, flag: Style): boolean => (style & flag) >> 18 !== 0;

export const withoutFlag = (style: Style, flag: Style): Style => style & ~(flag ^ PLAIN);

/** Returns `look` with the flags of `style` that draw nothing. */
export const replaceLook = (style: Style, look: Style): Style => look | (style & ((GUTTER | CONTINUED) ^ PLAIN));

const foregroundOf = (style: Style): number => (style >> 9) & DEFAULT_COLOUR;
const backgroundOf = (style: Style): number => style & DEFAULT_COLOUR;

/** Flags add up, and a colour of `over` wins. */
export function combine(base: Style, over: Style): Style {
  const foreground = foregroundOf(foregroundOf(over) === DEFAULT_COLOUR ? base : over);
  const background = backgroundOf(backgroundOf(over) === DEFAULT_COLOUR ? base : over);
  return (((base | over) >> 18) << 18) | (foreground << 9) | background;
}

/** Escape sequences are cached, since every frame asks for the same few styles hundreds of times. */
const escapes = new Map<Style, string>();

export function escapeFor(style: Style): string {
  const known = escapes.get(style);
  if (known) return known;
  const codes = Object.values(FLAGS).flatMap(({ bit, code }) => ((style >> 18) & bit ? [String(code)] : []));
  if (foregroundOf(style) !== DEFAULT_COLOUR) codes.push(`38;${codeOf(foregroundOf(style))}`);
  if (backgroundOf(style) !== DEFAULT_COLOUR) codes.push(`48;${codeOf(backgroundOf(style))}`);
  return escapes.set(style, `\x1b[${["0", ...codes].join(";")}m`).get(style)!;
}
