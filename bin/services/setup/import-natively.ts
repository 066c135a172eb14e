/** Node's own `import()`. The program's chunks are scripts, which have none, so `bin/chunks.ts` lends them this module. */
export const importNatively = (url: string): Promise<unknown> => import(url);
