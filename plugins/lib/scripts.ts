// Finds the scripts that a line of shell starts.

const WORD = /"([^"]*)"|'([^']*)'|([;&|(\n])|([^\s;&|()"']+)/g;
/** The words that may stand before the script: what runs it, its flags, and variables. */
const LEADS =
  /^(.*\/)?(env|exec|source|\.|(ba|z|da)?sh|node|npx|tsx|deno|bun|uv|run|python[\d.]*|ruby|perl|php)$|^-|^\w+=/;
/** An installed program changes with each install, and is no more the user's than the rest of its package. */
const INSTALLED = /(^|\/)(node_modules|\.?venv)\//;

/** The first other word of each command. A program on the PATH gives a name that is no file of the project. */
export function scriptsIn(line: string): string[] {
  const scripts: string[] = [];
  let isFirst = true;
  for (const [, double, single, separator, bare] of line.matchAll(WORD)) {
    const word = double ?? single ?? bare ?? "";
    if (separator) isFirst = true;
    else if (isFirst && !LEADS.test(word)) {
      if (/[./]/.test(word) && !INSTALLED.test(word)) scripts.push(word);
      isFirst = false;
    }
  }
  return scripts;
}
