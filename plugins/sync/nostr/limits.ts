// Reads a relay's limits (NIP-11). Where it states none, Annal keeps to what common relays accept.
import { withController } from "annal/plugin";
import { ENVELOPE_BYTES, MAX_PART_BYTES } from "./wire.ts";

export interface Limits {
  partBytes: number;
  /** The most events to ask for at once. */
  results: number;
  /** The most queries to have open at once. */
  queries: number;
  needsLogin: boolean;
  reconciles: boolean;
}

interface Information {
  supported_nips?: unknown;
  limitation?: Record<string, unknown>;
}

const MAX_DOCUMENT_BYTES = 256 * 1024;

async function fetchInformation(url: string, signal: AbortSignal): Promise<Information | null> {
  const headers = { accept: "application/nostr+json" };
  const response = await fetch(url.replace(/^ws/i, "http"), { headers, signal, redirect: "error" });
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_DOCUMENT_BYTES) return null;
    chunks.push(chunk);
  }
  return JSON.parse(Buffer.concat(chunks).toString()) as Information | null;
}

export async function limitsOf(url: string, seconds: number, signal: AbortSignal): Promise<Limits> {
  const information = await withController(signal, (asking) => {
    const timer = setTimeout(() => asking.abort(), seconds * 1000);
    return fetchInformation(url, asking.signal)
      .catch(() => null)
      .finally(() => clearTimeout(timer));
  });

  const stated = (name: string): number => {
    const value = information?.limitation?.[name];
    return typeof value === "number" && value >= 1 ? Math.floor(value) : Infinity;
  };
  const characters = Math.min(stated("max_content_length"), stated("max_message_length") - ENVELOPE_BYTES);
  return {
    partBytes: Math.min(MAX_PART_BYTES, Math.floor(characters / 4) * 3),
    results: Math.min(100, stated("max_limit")),
    // One subscription is reserved for following.
    queries: Math.max(1, Math.min(8, stated("max_subscriptions") - 1)),
    needsLogin: information?.limitation?.auth_required === true,
    reconciles: Array.isArray(information?.supported_nips) && information.supported_nips.includes(77),
  };
}
