// A terminal's screen as an SVG picture.
import type { IBufferCell, Terminal } from "@xterm/headless";

const CELL = { width: 8.4, height: 18 };
const MARGIN = 14;

const DARK = { background: "#17181c", text: "#d8dadf" };

/** Lines and blocks are drawn as [x, y, width, height] in a cell, since fonts leave gaps between them. */
const ACROSS = [0, 0.47, 1, 0.06];
const DOWN = [0.44, 0, 0.12, 1];
const [LEFT, RIGHT, UPPER, LOWER] = [
  [0, 0.47, 0.56, 0.06],
  [0.44, 0.47, 0.56, 0.06],
  [0.44, 0, 0.12, 0.5],
  [0.44, 0.5, 0.12, 0.5],
];
const SHAPES: Record<string, number[][]> = {
  "─": [ACROSS],
  "━": [[0, 0.44, 1, 0.12]],
  "│": [DOWN],
  "┃": [[0.36, 0, 0.28, 1]],
  "▌": [[0, 0, 0.5, 1]],
  "▄": [[0, 0.5, 1, 0.5]],
  "▀": [[0, 0, 1, 0.5]],
  "█": [[0, 0, 1, 1]],
  "┌": [RIGHT, LOWER],
  "┐": [LEFT, LOWER],
  "└": [RIGHT, UPPER],
  "┘": [LEFT, UPPER],
};

/** The 256-colour palette from 16 on, which every terminal shares. */
function colourOf(index: number) {
  const level = (step: number) => (step === 0 ? 0 : 55 + 40 * step);
  const cube = index - 16;
  const channels =
    index >= 232
      ? Array(3).fill(8 + 10 * (index - 232))
      : [cube / 36, (cube / 6) % 6, cube % 6].map((step) => level(Math.floor(step)));
  return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}

const round = (value: number) => Number(value.toFixed(1));
const escape = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

function coloursOf(cell: IBufferCell, scheme: typeof DARK) {
  const text = cell.isFgDefault() ? scheme.text : colourOf(cell.getFgColor());
  const tint = cell.isBgRGB() && `#${cell.getBgColor().toString(16).padStart(6, "0")}`;
  const background = cell.isBgDefault() ? scheme.background : tint || colourOf(cell.getBgColor());
  return cell.isInverse() ? { text: background, background: text } : { text, background };
}

export function toSvg({ cols, rows, buffer }: Terminal, scheme = DARK) {
  const paths = { backgrounds: new Map<string, string>(), shapes: new Map<string, string>() };
  const texts: string[] = [];
  function fill(
    layer: Map<string, string>,
    colour: string,
    x: number,
    y: number,
    [left, top, width, height]: number[],
  ) {
    const corner = `${round(MARGIN + (x + left!) * CELL.width)} ${round(MARGIN + (y + top!) * CELL.height)}`;
    const across = round(width! * CELL.width);
    layer.set(colour, `${layer.get(colour) ?? ""}M${corner}h${across}v${round(height! * CELL.height)}h-${across}z`);
  }

  for (let y = 0; y < rows; y++) {
    const runs = new Map<string, { xs: number[]; text: string }>();
    for (let x = 0; x < cols; x++) {
      const cell = buffer.active.getLine(y)!.getCell(x)!;
      const { text: colour, background } = coloursOf(cell, scheme);
      const character = cell.getChars();
      if (background !== scheme.background) fill(paths.backgrounds, background, x, y, [0, 0, 1, 1]);
      for (const shape of SHAPES[character] ?? []) fill(paths.shapes, colour, x, y, shape);
      if (!character.trim() || character in SHAPES) continue;
      const look = `fill="${colour}"${cell.isBold() ? ' font-weight="bold"' : ""}${cell.isItalic() ? ' font-style="italic"' : ""}${cell.isDim() ? ' opacity=".6"' : ""}`;
      const run = runs.get(look) ?? { xs: [], text: "" };
      runs.set(look, { xs: [...run.xs, round(MARGIN + x * CELL.width)], text: run.text + character });
    }
    const baseline = round(MARGIN + (y + 0.75) * CELL.height);
    for (const [look, { xs, text }] of runs)
      texts.push(`<text x="${xs.join(" ")}" y="${baseline}" ${look}>${escape(text)}</text>`);
  }

  const size = `width="${round(cols * CELL.width + 2 * MARGIN)}" height="${rows * CELL.height + 2 * MARGIN}"`;
  const font = 'font-family="ui-monospace, Menlo, \'DejaVu Sans Mono\', Consolas, monospace" font-size="14"';
  const drawn = [...paths.backgrounds, ...paths.shapes].map(([colour, path]) => `<path fill="${colour}" d="${path}"/>`);
  const viewBox = size.replace(/width="(.*)" height="(.*)"/, 'viewBox="0 0 $1 $2"');
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${viewBox} ${font}>`,
    `<rect ${size} rx="8" fill="${scheme.background}"/>`,
    ...drawn,
    ...texts,
    "</svg>\n",
  ].join("\n");
}
