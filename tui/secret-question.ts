// What the user is asked before a message with a secret in it is sent.
import type { Question } from "../core/index.ts";

export const SECRET_CHOICES = { edit: "Edit it", masked: "Send it masked", typed: "Send it with the secret" };

export function secretQuestion(masked: string): Question {
  return {
    id: "secret",
    kind: "question",
    title: "This message holds a secret, which the model and the journal would get.",
    detail: { text: masked, format: "text" },
    choices: Object.values(SECRET_CHOICES),
  };
}
