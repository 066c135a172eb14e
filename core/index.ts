// Core's public entry: all that plugins, the interface and the commands may import.
export type * from "./plugin/api.ts";
export type * from "./session/client.ts";

export { AnnalError, codeOf, type ErrorCode, messageOf } from "./errors.ts";
export { isInside, readJson, readLines, writeAtomically, writeJson } from "./files.ts";
export { Home, projectRootOf, type SessionInfo } from "./home.ts";
export { hashOf } from "./journal/event.ts";
export { VISIBILITIES, type Visibility } from "./journal/keys.ts";
export { verifyEventsFile } from "./journal/verify.ts";
export { type Address, halvesOf, nameOf, printLine, printZoomed, sourceOf, type Unsummarized } from "./memory/tree.ts";
export { attempt, nearestLevel } from "./model/attempt.ts";
export { checkChoices, corrected, findModel, findRoute } from "./model/choice.ts";
export { explain, failure, serverError } from "./model/faults.ts";
export { type Route, routesOf, secretsOf } from "./model/route.ts";
export { type Role, sumUsage, type UsageRow, type UsageTotal } from "./model/usage.ts";
export { type Config, DEFAULT_CONFIG, type Profile } from "./plugin/config.ts";
export { distrustProject, type LoadedSetup, loadSetup, noticesOf, trustProject } from "./plugin/discovery.ts";
export { blame, type PluginInfo } from "./plugin/registry.ts";
export { describeTools } from "./session/approval.ts";
export { paged } from "./session/client.ts";
export { connect } from "./session/connect.ts";
export { argumentsOf, KINDS, MAX_MESSAGE_BYTES, type Resolution, RESOLUTIONS, toMessage } from "./session/events.ts";
export { Host } from "./session/host.ts";
export type { Launch, Setup } from "./session/runtime.ts";
export type { Session } from "./session/session.ts";
export { MODES, parseSetting, type Reasoning, REASONING_LEVELS, SETTABLE, type Settings } from "./session/settings.ts";
export { byteLength, clipMiddle, decodeText, formatCount, oneLine, startOf } from "./text.ts";
