import { AnnalError } from "../../core/index.ts";
import { Lines } from "../../tui/line/lines.ts";

async function passwordFrom(questions: string[]): Promise<string> {
  const given = process.env.ANNAL_PASSWORD?.trim();
  if (given) return given;
  if (!process.stdin.isTTY) {
    throw new AnnalError("usage", "A bundle needs a password; set ANNAL_PASSWORD, or run this in a terminal.");
  }
  const lines = new Lines();
  try {
    const answers = new Set<string>();
    for (const question of questions) {
      const answer = await lines.askHidden(question);
      if (!answer) throw new AnnalError("usage", "A bundle needs a password, and none was given.");
      answers.add(answer);
    }
    if (answers.size > 1) throw new AnnalError("input", "The two passwords differ; try again.");
    return [...answers][0]!;
  } finally {
    lines.close();
  }
}

export const askPassword = (): Promise<string> => passwordFrom(["The bundle's password:"]);

export const askNewPassword = (): Promise<string> => passwordFrom(["A password for the bundle:", "The same again:"]);
