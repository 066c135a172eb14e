// Core's public entry: all that plugins, the interface and the commands may import.
export type * from "./api/plugin.ts";
export type * from "./api/types.ts";

export { AnnalError, CLOSED, codeOf, type ErrorCode, messageOf } from "./util/errors.ts";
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
} from "./util/files.ts";
export { Home, type SessionInfo } from "./host/home.ts";
export { giveId, isClone, projectKeyOf, projectRootOf, repositoryAt, worktreeKeyOf } from "./util/project.ts";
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
} from "./agent/choice.ts";
export { failure, faultOf, serverError } from "./api/faults.ts";
export { type Role, sumUsage, type UsageRow, type UsageTotal } from "./session/usage.ts";
export { expandPath, resolvePath } from "./util/paths.ts";
export { blame, type PluginInfo, quietly, type Registered, Registry } from "./agent/registry.ts";
export { isEnvFile, isKeyFile } from "./util/secret-files.ts";
export { type HttpProxy, PROXY_VARIABLES, proxyFor } from "./api/proxy.ts";
export { afterRunningFor } from "./util/running-time.ts";
export { areNumbered, newInputId, paged } from "./api/types.ts";
export { connect } from "./host/connect.ts";
export { argumentsOf, KINDS, MAX_MESSAGE_BYTES, type Resolution, RESOLUTIONS, toMessage } from "./session/events.ts";
export { Host } from "./host/host.ts";
export { type Masker, maskSpans, type SecretSpan } from "./session/masking.ts";
export { describeTools, withRules } from "./agent/permission.ts";
export { Divergence, type Offered, receive } from "./host/receive.ts";
export { RememberedRules } from "./agent/rules.ts";
export type { Environment, HostConfig, Launch, Setup } from "./agent/runtime.ts";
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
export { byteLength, clipMiddle, decodeText, formatCount, MASKED, oneLine, sha256, startOf } from "./util/text.ts";
export { abortable, sharedController, sleep, withController, type World } from "./util/world.ts";
