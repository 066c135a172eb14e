// The machine's own Chromium, driven by playwright-core.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const ON_MACOS = ["Chromium", "Google Chrome"].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);

export const NO_CHROMIUM = "No Chromium was found; install it, or name it in ANNAL_TEST_CHROMIUM.";

export function findChromium() {
  const named = process.env.ANNAL_TEST_CHROMIUM;
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  return (named ? [named] : [...onPath, ...ON_MACOS]).find((path) => existsSync(path));
}

/** It can resolve no name, so it reaches nothing but the loopback address. */
export async function launchChromium(executablePath: string) {
  const { chromium } = await import("playwright-core");
  const offline = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args: ["--disable-gpu", ...offline] });
}
