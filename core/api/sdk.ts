// `annal/plugin`: all that a plugin may import of Annal, whether it is built in or a user's.
export type * from "./accounts.ts";
export type * from "./local-command.ts";
export type * from "./plugin.ts";
export type * from "./provider.ts";
export type * from "./transport.ts";
export type * from "./types.ts";
export type * from "./sync.ts";
export type * from "../session/model.ts";
export { areNumbered, type Client, type Methods, newInputId, paged } from "./client.ts";
export { failure, serverError } from "./faults.ts";
export { type PluginStore } from "./plugin-store.ts";
export { proxyFor } from "./proxy.ts";
export { copyJson, isObject, type JournalEvent, type Json, type JsonObject } from "../journal/event.ts";
export { type Visibility } from "../journal/keys.ts";
export { MAX_PACK_BYTES, type Pack } from "../journal/pack.ts";
export { type Era, readMark, stretchOf } from "../memory/history.ts";
export {
  type Address,
  halvesOf,
  type Line,
  nameOf,
  printLine,
  printZoomed,
  type Zoomed,
  zoomPageBytes,
} from "../memory/tree.ts";
export {
  argumentsOf,
  type CallDisplay,
  type Kind,
  KINDS,
  MAX_MESSAGE_BYTES,
  type Message,
  RESOLUTIONS,
  type SessionEvent,
  toMessage,
} from "../session/events.ts";
export { maskSpans, type SecretSpan } from "../session/masking.ts";
export { faultOf } from "../session/model.ts";
export { RESULT_CHARACTERS } from "../session/results.ts";
export {
  type Mode,
  MODES,
  parseSetting,
  type Reasoning,
  REASONING_LEVELS,
  type Settings,
} from "../session/settings.ts";
export { type Role, sumUsage, type UsageRow, type UsageTotal } from "../session/usage.ts";
export { AnnalError, CLOSED, codeOf, messageOf, quietly } from "../util/errors.ts";
export {
  isInside,
  linesOf,
  readJson,
  statOf,
  updateJson,
  withFileLock,
  writeAtomically,
  writeJson,
} from "../util/files.ts";
export { expandPath, resolvePath } from "../util/paths.ts";
export { projectRootOf } from "../util/project.ts";
export { isEnvFile, isKeyFile } from "../util/secret-files.ts";
export {
  byteLength,
  clipMiddle,
  decodeText,
  formatCount,
  MASKED,
  oneLine,
  plural,
  sha256,
  shortId,
  startOf,
} from "../util/text.ts";
export { abortable, sharedController, withController } from "../util/world.ts";
