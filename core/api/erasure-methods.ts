// The rows of the method table that erase. None is `once`, since a second run finds nothing left.
import type * as Zod from "zod/mini";
import { KINDS } from "../session/events.ts";
import type { EraseRequest, EraseTarget } from "./erasure.ts";
import { method } from "./method.ts";

const request = (z: typeof Zod): Zod.ZodMiniType<EraseRequest> =>
  z.object({ texts: z.optional(z.array(z.string())), message: z.optional(z.int()) });

export const ERASURE_METHODS = {
  findErasable: method({
    doc: "Where `texts`, or a whole `message`, occur in the project. Each session has `{session, title?, counts, first, alike, readOnly}`, or a `problem`.",
    params: request,
    run: async ({ store }, wanted) => (await store.eraser()).find(wanted),
  }),
  erase: method({
    doc: "Erases them from every session of the project, for good. Each has `{session, title?, events, kept, providers, waiting?, remotes?}`, or a `problem`.",
    params: request,
    writes: true,
    run: async ({ store }, wanted) => (await store.eraser()).erase(wanted),
  }),
  findSecrets: method({
    doc: "What would be masked today in the project's journals, as `{secrets, unsearched}`. Each secret is `{texts, label, events, sessions, first}`.",
    run: async ({ store }) => (await store.eraser()).findSecrets(),
  }),
  findSecretsHere: method({
    doc: "One session's part of `findSecrets`, as `{secrets}`.",
    run: async ({ store }) => (await store.eraser()).findSecretsHere(),
  }),
  findErasableHere: method({
    doc: "One session's part of `findErasable`. Each of `messages` is `{id, kind, date, text, sessions, copied?}`.",
    params(z): Zod.ZodMiniType<EraseTarget> {
      const texts = z.array(z.string());
      const message = z.object({
        id: z.int(),
        kind: z.enum(KINDS),
        date: z.string(),
        text: z.string(),
        sessions: texts,
        copied: z.optional(z.boolean()),
      });
      return z.object({ texts, messages: z.array(message) });
    },
    run: async ({ store }, target) => (await store.eraser()).findHere(target),
  }),
  finishErasure: method({
    doc: "One session's part of `erase`: it carries out the erasures that are due there.",
    writes: true,
    run: async ({ store }) => (await store.eraser()).finish(),
  }),
  pushErasure: method({
    doc: "The last step of `erase` in one session: it pushes, and gives `{url, outcome, problem?}` for each remote.",
    run: async ({ store }) => (await store.eraser()).push(),
  }),
};
