// Core's entry for the interface and the commands: the SDK, and what only they may use.
export * from "./api/sdk.ts";
export { storeContent } from "./agent/attachments.ts";
export { callOriginOf } from "./agent/calls.ts";
export { cannotChoose, checkChoices, chosenCompactor, chosenModel, findReviewer } from "./agent/choice.ts";
export { folderAt, foldersOf } from "./agent/folders.ts";
export { CompactorLineWriter } from "./agent/line-writer.ts";
export type { Model, ModelSource } from "./agent/models.ts";
export { describeTools, withRules } from "./agent/permission.ts";
export { blame, type Registered, Registry } from "./agent/registry.ts";
export { RememberedRules } from "./agent/rules.ts";
export type { Environment, HostConfig, Launch } from "./agent/runtime.ts";
export { problemOf, SANDBOX_RULES, sandboxIn } from "./agent/sandbox.ts";
export { WarmContext } from "./agent/warm-context.ts";
export { readAttachment } from "./api/attachments.ts";
export { methodsOf } from "./api/client.ts";
export { toPaneDetail } from "./api/detail.ts";
export { blank, isErasedFrom, markFor, MESSAGE_ERASED } from "./api/erased-text.ts";
export { METHODS, rowOf } from "./api/methods.ts";
export { checkSettings, SETTABLE } from "./api/parse-settings.ts";
export {
  GROUP_END,
  HEADER_KEY,
  headerOf,
  newHeader,
  openHeader,
  putHeader,
  readHeaderFile,
  type StoreHeader,
  VALUE_PREFIX,
  writeHeaderFile,
} from "./api/plugin-store.ts";
export { branchAt, clonedAt, giveId, namesOfProject } from "./api/repository.ts";
export { type HttpProxy, PROXY_VARIABLES } from "./api/proxy.ts";
export type { Overview } from "./api/types.ts";
export { type ClientTransport, createClient, LOST } from "./host/client.ts";
export { connect, localTransport } from "./host/connect.ts";
export { Home, type SessionInfo } from "./host/home.ts";
export { Host, type HostSync, type Setup } from "./host/host.ts";
export { KeyFiles } from "./host/key-files.ts";
export { backedUpIn, type Visit } from "./host/main-chat-access.ts";
export { canBeMainChat, ensureMainChat, mainChatOf } from "./host/main-chat.ts";
export { eraseInOverview } from "./host/overview.ts";
export { Divergence, isCarried, type Offered, receive, withCarried } from "./host/receive.ts";
export { forgetTickets, TICKET_PREFIX } from "./host/send-once.ts";
export { readSpareCopy, writeSpareCopy, writeWithSpareCopy } from "./host/spare-copy.ts";
export {
  changeDigests,
  freeTextOf,
  hasMoreThan,
  isStandInFor,
  noteReplacement,
  type Replacement,
  REPLACEMENT_PREFIX,
  replacementsIn,
  takeStandIn,
} from "./host/stand-ins.ts";
export { type Carried, type Erasure, isErasure } from "./journal/erasures.ts";
export { canonical, digestOfBody, hashOf } from "./journal/event.ts";
export { type Head, readHead } from "./journal/head.ts";
export { FileDamage, Inspection } from "./journal/inspection.ts";
export { Journal, READ_ONLY } from "./journal/journal.ts";
export { areKeysOf, createKeys, mergeKeys, type SessionKeys, VISIBILITIES } from "./journal/keys.ts";
export {
  type Block,
  blocksOf,
  entriesOf,
  extendCrc,
  filesInUse,
  intactRecordsOf,
  isIntactTable,
  LOG_BLOCK_BYTES,
  LOG_HEADER_BYTES,
  maskCrc,
  readLog,
  TRAILER_BYTES,
  type Write,
  writesInBatch,
  writesInBlock,
} from "./journal/level-files.ts";
export { isInTheClear, type PackOptions, packsOf, unpack } from "./journal/pack.ts";
export { decodeRecord, encodeRecord } from "./journal/record.ts";
export { blinderOf, openJson, type Sealer, sealerOf, sealJson } from "./journal/seal.ts";
export { Store } from "./journal/store.ts";
export {
  batchesOf,
  examine,
  outOfOrder,
  UNNAMED_STAND_IN,
  verificationFailure,
  type Verified,
  verifyEventsFile,
} from "./journal/verify.ts";
export { callsIn, isOnlyCalls, withoutCalls } from "./memory/calls.ts";
export type { SummaryInfo } from "./memory/summaries.ts";
export { LINE_BYTES, sourceOf, treeOf, type Unsummarized } from "./memory/tree.ts";
export { addressesOf } from "./memory/view.ts";
export { type Choices, closeTurn, NO_CHOICES } from "./session/adoption.ts";
export {
  type Bodies,
  isAside,
  type MessageBody,
  type Outcome,
  type Parent,
  type Resolution,
} from "./session/events.ts";
export { fold, INITIAL_STATE, PROJECTION_VERSION, projectionHash, type State } from "./session/fold.ts";
export { changeFreeText, type Masker } from "./session/masking.ts";
export { copiedOrigin, isKeyed, keyedOrigin } from "./session/origins.ts";
export { queuedEventOf } from "./session/projection.ts";
export { PURGE_KEY, Session } from "./session/session.ts";
export { applySettings } from "./session/settings.ts";
export { verifyProjection } from "./api/verify-stored.ts";
export { type ErrorCode, lacksAddressSpace } from "./util/errors.ts";
export { behindLink, readIfIntact } from "./util/files.ts";
export { readLines } from "./util/lines.ts";
export { realWorld, sleep, type World } from "./util/world.ts";
