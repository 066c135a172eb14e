// Erases the copies of a whole message that blame's events hold. A diff quotes no message, so no search would find it.
import { blank, type ErasedMessage, isObject } from "../../../core/index.ts";
import { EDIT_EVENTS } from "../../../plugins/lib/edit-events.ts";

/** Blanks one field, if it is a text. Nothing has checked the shape of a plugin's event. */
const without = (field: string, value: unknown): unknown =>
  isObject(value) && typeof value[field] === "string" ? { ...value, [field]: blank(value[field]) } : value;

/** `isGone` is asked about the `{id, date}` of each message that a part of a reported edit was copied from. */
function withoutCopies(body: object, isGone: (message: unknown) => boolean): object {
  if (!("edits" in body) || !Array.isArray(body.edits)) return body;
  const edits = body.edits.map((edit: unknown) => {
    if (!isObject(edit) || !isObject(edit.request)) return edit;
    const { request, details, call, date, result } = edit;
    return {
      ...([{ id: call, date }, result].some(isGone) ? (without("diff", edit) as object) : edit),
      request: isGone({ id: request.message, date: request.date }) ? without("prompt", request) : request,
      ...(isObject(details) && isGone(details.answer) && { details: without("reply", details) }),
    };
  });
  return { ...body, edits };
}

/** The body of a report's event, without what it copied of these messages of a side session. */
export const withoutReported = (body: object, messages: ErasedMessage[]): object =>
  withoutCopies(
    body,
    (each) => isObject(each) && messages.some(({ id, date }) => each.id === id && each.date === date),
  );

/** These events are the rest of the result or the report that follows them. */
export const belongsToNextMessage = (type: string): boolean =>
  type === EDIT_EVENTS.longDiff || type === EDIT_EVENTS.reported;

/** The body of such an event, once that message has gone whole. */
export const withoutRest = (body: object): object => withoutCopies(without("diff", body) as object, () => true);
