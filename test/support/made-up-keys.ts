// Secrets in real formats that open nothing. They are put together here, so that no scanner finds one in the source.
import { createHash, generateKeyPairSync } from "node:crypto";

/** The same letters and digits for the same seed. */
export function noise(seed: string, length: number, encoding: "base64" | "hex" = "base64") {
  const bytes = createHash("shake256", { outputLength: length * 2 }).update(seed);
  return bytes.digest(encoding).replace(/\W/g, "").slice(0, length);
}

const json64 = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");

export const TOKENS = {
  anthropic: `sk-ant-api03-${noise("a", 93)}AA`,
  anthropicLogin: `sk-ant-oat01-${noise("b", 95)}`,
  openai: `sk-proj-${noise("c", 74)}T3BlbkFJ${noise("d", 74)}`,
  openrouter: `sk-or-v1-${noise("e", 64, "hex")}`,
  github: `ghp_${noise("f", 36)}`,
  gitlab: `glpat-${noise("g", 20)}`,
  npm: `npm_${noise("h", 36)}`,
  slack: `xoxb-123456789012-${noise("i", 24)}`,
  aws: `AKIA${noise("j", 16).toUpperCase()}`,
  google: `AIza${noise("k", 35)}`,
  stripe: `sk_live_${noise("l", 24)}`,
  jwt: `${json64({ alg: "HS256" })}.${json64({ sub: "made-up" })}.${noise("m", 43)}`,
  nostr: `nsec1${noise("n", 58).toLowerCase()}`,
};

export function privateKeys() {
  const pem = { format: "pem", type: "pkcs8" } as const;
  const lines = [0, 1, 2, 3, 4].map((line) => noise(`line ${line}`, 70));
  const boundary = (side: string) => `-----${side} OPENSSH PRIVATE KEY-----`;
  return {
    ed25519: generateKeyPairSync("ed25519").privateKey.export(pem) as string,
    rsa: generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({ ...pem, type: "pkcs1" }) as string,
    openssh: [boundary("BEGIN"), ...lines, `${noise("end", 10)}==`, boundary("END"), ""].join("\n"),
  };
}

export const dataLinesOf = (key: string) => key.split("\n").filter((line) => line.length > 8 && !line.startsWith("-"));
