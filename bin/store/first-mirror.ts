import { type Home, messageOf } from "../../core/index.ts";
import { updateMirror } from "../sync/mirror.ts";

/** For a session that was built with no host, which would have kept its mirror. A failure costs only a warning. */
export async function mirrorClosed(home: Home, id: string, warn: (text: string) => void): Promise<void> {
  try {
    const session = await home.open(id);
    await updateMirror(home, session).finally(() => session.close());
  } catch (error) {
    warn(
      `The mirror of session ${id.slice(0, 8)} cannot be written (${messageOf(error)}); its next opening tries again.`,
    );
  }
}
