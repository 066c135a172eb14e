// Pictures and PDFs that a user attaches, and the copy of a project that the snapshots keep.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { CHOICES } from "../../plugins/tools/files/undo-questions.ts";
import { openUndo } from "../plugins/tools/open-tools.ts";
import { decode, pdf, photo, png } from "../support/media.ts";
import { filesBelow } from "../support/scratch.ts";
import { call } from "../support/scripted.ts";
import { served } from "../support/served.ts";
import { dial, serve } from "../support/socket.ts";
import { spoilBytes } from "./mutate.ts";
import type { Target } from "./target.ts";

/** What is taken must be a file that the API accepts, or it would fail every later request of the context. */
export const attachments: Target = {
  attempts: 8,
  async prepare() {
    const picture = png(40, 30, (x, y) => (x * y * 0x01030700) | 0xff);
    const sound = [picture, photo(picture, 6), pdf([["A report"], ["Its end"]], { jpeg: photo(picture) })];
    const { server, annal } = await served();
    const client = await dial(annal, (await serve(annal)).session);
    await client.call("hello", { protocol: 1, cwd: annal.cwd, flags: {} });

    return async (chance) => {
      const data = spoilBytes(chance.pick(sound), chance).toString("base64");
      const { result, error } = await client.call("submit", { text: "look", attachments: [{ name: "file", data }] });
      if (error) {
        expect(error.data.code, error.message).to.equal("input");
        return false;
      }
      expect((await client.call("result", result)).result).to.include({ outcome: "answered" });
      expect(server.refused).to.be.empty;
      const { body } = client.messages.findLast(({ params }) => params?.event?.body.attachments).params.event;
      const { result: stored } = await client.call("attachment", { seq: body.attachments[0].seq });
      if (stored.type.startsWith("image/"))
        expect(decode(stored.data)).to.include({ width: body.attachments[0].width });
      return true;
    };
  },
};

/** Damage to the copy between two launches must not cost the way back from the next command. */
export const snapshots: Target = {
  attempts: 6,
  prepare: () => async (chance) => {
    const files = { one: "the first\n", two: "the second\n", "folder/three": "the third\n" };
    const first = await openUndo(files);
    await first.turn(call("shell", { command: "echo more >> two" }));
    const before = first.tree();
    await first.client.close();
    const path = chance.pick(filesBelow(join(first.home, "snapshots")).sort());
    writeFileSync(path, spoilBytes(readFileSync(path), chance));

    const chat = await openUndo({}, { ...first.options, attended: true });
    chat.client.subscribe((told) => {
      for (const { id, choices } of told.type === "questions" ? told.questions : []) {
        const choice = choices.find((each) => each === CHOICES.include || each === CHOICES.includeOne);
        void chat.client.answer({ question: id, choice: choice ?? CHOICES.leave });
      }
    });
    await chat.turn(call("shell", { command: "rm -r one two folder" }));
    const said = await chat.run("undo");
    expect(chat.tree(), [said, ...chat.notices()].join("\n")).to.deep.equal(before);
    await chat.client.close();
    return true;
  },
};
