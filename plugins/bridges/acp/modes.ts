import type { SessionModeState } from "@agentclientprotocol/sdk";
import { type Mode, MODES } from "annal/plugin";

const LABELS: Record<Mode, { name: string; description: string }> = {
  chat: { name: "Chat", description: "Talks and remembers, with no files or commands" },
  plan: { name: "Plan", description: "Reads and searches, and changes nothing" },
  review: { name: "Review", description: "Edits files, and asks before a command that no sandbox holds" },
  approve: { name: "Approve", description: "Asks before every edit and command" },
  auto: { name: "Auto", description: "Edits and runs commands without asking" },
};

export function modesWith(currentModeId: Mode): SessionModeState {
  return { currentModeId, availableModes: MODES.map((id) => ({ id, ...LABELS[id] })) };
}
