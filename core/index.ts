// Core's public entry: all that plugins, the interface and the commands may import.
export type * from "./plugin/api.ts";
export type * from "./session/client.ts";

export { AnnalError, CLOSED, codeOf, type ErrorCode, messageOf } from "./errors.ts";
export {
  behindLink,
  isInside,
  linesOf,
  readJson,
  readLines,
  statOf,
  updateJson,
  withFileLock,
  writeAtomically,
  writeJson,
} from "./files.ts";
export { Home, type SessionInfo } from "./home.ts";
export { clonedAt, giveId, projectKeyOf, projectRootOf, repositoryAt, worktreeKeyOf } from "./project.ts";
export { copyJson, hashOf, isObject, type JournalEvent } from "./journal/event.ts";
export { READ_ONLY } from "./journal/journal.ts";
export { areKeysOf, type SessionKeys, VISIBILITIES, type Visibility } from "./journal/keys.ts";
export { isInTheClear, MAX_PACK_BYTES, type PackOptions, packsOf, unpack } from "./journal/pack.ts";
export { examine, verifyEventsFile } from "./journal/verify.ts";
export { readMark, stretchOf } from "./memory/history.ts";
export {
  type Address,
  halvesOf,
  LINE_BYTES,
  nameOf,
  printLine,
  printZoomed,
  sourceOf,
  type Unsummarized,
  zoomPageBytes,
} from "./memory/tree.ts";
export { RESULT_CHARACTERS } from "./memory/sizes.ts";
export {
  cannotChoose,
  checkChoices,
  chosenCompactor,
  chosenModel,
  findReviewer,
  type Model,
  type ModelSource,
} from "./model/choice.ts";
export { failure, faultOf, serverError } from "./model/faults.ts";
export { type Role, sumUsage, type UsageRow, type UsageTotal } from "./model/usage.ts";
export { expandPath, resolvePath } from "./paths.ts";
export { blame, type PluginInfo, quietly, type Registered, Registry } from "./plugin/registry.ts";
export { isEnvFile, isKeyFile } from "./secret-files.ts";
export { type HttpProxy, PROXY_VARIABLES, proxyFor } from "./proxy.ts";
export { afterRunningFor } from "./running-time.ts";
export { areNumbered, newInputId, paged } from "./session/client.ts";
export { connect } from "./session/connect.ts";
export { argumentsOf, KINDS, MAX_MESSAGE_BYTES, type Resolution, RESOLUTIONS, toMessage } from "./session/events.ts";
export { Host } from "./session/host.ts";
export { type Masker, maskSpans, type SecretSpan } from "./session/masking.ts";
export { describeTools, withRules } from "./session/permission.ts";
export { Divergence, type Offered, receive } from "./session/receive.ts";
export { RememberedRules } from "./session/rules.ts";
export type { Environment, HostConfig, Launch, Setup } from "./session/runtime.ts";
export type { Session } from "./session/session.ts";
export {
  applySettings,
  checkSettings,
  MODES,
  parseSetting,
  type Reasoning,
  REASONING_LEVELS,
  SETTABLE,
  type Settings,
} from "./session/settings.ts";
export { byteLength, clipMiddle, decodeText, formatCount, MASKED, oneLine, sha256, startOf } from "./text.ts";
export { abortable, sharedController, sleep, withController, type World } from "./world.ts";
