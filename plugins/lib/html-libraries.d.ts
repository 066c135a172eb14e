// The parts of two libraries that html.ts uses. Neither comes with usable types.
declare module "@joplin/turndown-plugin-gfm" {
  export const gfm: import("turndown").Plugin;
}

declare module "@mixmark-io/domino/lib/index.js" {
  const domino: { createDocument(html: string, force: true): Document };
  export default domino;
}
