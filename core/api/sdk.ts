// `annal/plugin`: all that a plugin may import of Annal, whether it is built in or a user's.
// A value belongs here if a plugin must agree with core about it. What only built-ins share belongs in plugins/lib.

// What a plugin registers, and the contexts that it is given.
export type * from "./plugin.ts";
export type * from "./plugin-context.ts";
export type * from "./tool.ts";
export type * from "./formats.ts";
export type * from "./entry-points.ts";
export type * from "./local-command.ts";
export type * from "./sandbox.ts";
export type { MainChat } from "./main-chat.ts";
export type * from "./mention.ts";
export type { OtherSession } from "./other-sessions.ts";
export type { PluginStore } from "./plugin-store.ts";

// Errors, cancellation and time limits.
export { abortable, sharedController, withController } from "../util/abort.ts";
export { AnnalError, CLOSED, codeOf, messageOf, quietly } from "../util/errors.ts";
export { afterRunningFor } from "../util/running-time.ts";

// The client, for commands, exporters and bridges.
export type * from "./accounts.ts";
export type * from "./sync.ts";
export type * from "./types.ts";
export { type Client, type Methods, newInputId, paged } from "./client.ts";
export { type Mode, MODES, type Settings } from "../session/settings.ts";
export { parseSetting } from "./parse-settings.ts";
export { type Role, sumUsage, type UsageRow, type UsageTotal } from "../session/usage.ts";

// Events and messages.
export { digestOfBody, type JournalEvent } from "../journal/event.ts";
export type { Visibility } from "../journal/keys.ts";
export type { CallDisplay, Confinement, Kind, Message, Recalled, SessionEvent, TextRange } from "../session/events.ts";
export type { BorrowedLine, InstructionFile } from "../session/events.ts";
export { argumentsOf, KINDS, MAX_MESSAGE_BYTES, RESOLUTIONS, toMessage } from "../session/events.ts";
export { MAX_DIFF_CHARACTERS, RESULT_CHARACTERS } from "../session/results.ts";

// The tree of summaries, for compactors and for tools that read it.
export { type Era, readMark, stretchOf } from "../memory/history.ts";
export type { Address, Line, Zoomed } from "../memory/tree.ts";
export { halvesOf, nameOf, printLine, printZoomed } from "../memory/tree.ts";

// Providers.
export type * from "./provider.ts";
export type * from "../session/model.ts";
export { failure, serverError } from "./faults.ts";
export { proxyFor } from "./proxy.ts";
export { faultOf } from "../session/model.ts";
export { type Reasoning, REASONING_LEVELS } from "../session/settings.ts";

// Pictures and PDFs.
export { type AttachedFile, type ConvertedFile, MAX_ATTACHED_BYTES } from "./attachments.ts";
export { type Attachment, type AttachmentBody, PDF_TYPE } from "../session/attachments.ts";

// Sync transports.
export type * from "./transport.ts";
export { MAX_PACK_BYTES, type Pack } from "../journal/pack.ts";

// Secrets.
export { maskSpans, type SecretSpan } from "../session/masking.ts";
export { isEnvFile, isKeyFile } from "./secret-files.ts";
export type * from "./erasure.ts";
export { ERASED_MARKS, MESSAGE_ERASED } from "./erased-text.ts";
export { MASKED } from "../util/text.ts";

// Paths and files, read and written as Annal does.
export { isInside, readJson, statOf } from "../util/files.ts";
export { linesOf } from "../util/lines.ts";
export { updateJson, withFileLock, writeAtomically, writeJson } from "../util/files.ts";
export { expandPath, resolvePath } from "./paths.ts";
export { projectKeyOf, projectRootOf, repositoryAt, worktreeKeyOf } from "./repository.ts";

// Mentions and slash commands, recognised as Annal does.
export { mentionsIn } from "./find-mentions.ts";
export { isCommandName, parseSlashLine } from "./slash-line.ts";

// JSON and text, measured and shortened as Annal does.
export { copyJson, isObject, type Json, type JsonObject } from "../util/json.ts";
export { byteLength, clipMiddle, decodeText, oneLine, sha256, startOf } from "../util/text.ts";
export { formatCount, plural, shortId } from "../util/text.ts";
