import { expect } from "chai";
import { Composer } from "../../tui/composer/composer.ts";
import { FileFinder } from "../../tui/composer/files.ts";
import { History } from "../../tui/composer/history.ts";
import { scratch, until } from "../support/scratch.ts";
import { fakeUi } from "./ui.ts";

function composerWith(files: Record<string, string> = {}) {
  const cwd = scratch(files);
  const history = new History({ read: () => [], add: async () => {} }, expect.fail);
  const finder = new FileFinder(cwd);
  const ui = fakeUi();
  return {
    ui,
    history,
    finder,
    composer: new Composer(ui, { cwd, history, finder, commands: () => [], withAllCommands: (use) => use() }, "s"),
  };
}

describe("a composer", () => {
  it("comes back to a draft that was begun after an entry of the history was cleared", async () => {
    const { composer, history } = composerWith();
    for (const text of ["one", "two"]) history.add("s", text);
    composer.act("previous");
    composer.set("");
    composer.type("fresh words");
    composer.act("previous");
    expect(composer.editor.value).to.equal("two");
    composer.act("next");
    expect(composer.editor.value).to.equal("fresh words");
    await history.saved();
  });

  it("does not put a file that was offered for one word over the words after it", async () => {
    const { composer } = composerWith({ "apple.ts": "" });
    composer.type("@a");
    await until(() => composer.hasPopup);
    composer.type(" and then @b");
    composer.act("send");
    expect(composer.editor.value).to.equal("@a and then @b");
  });

  it("reports that files cannot be listed, and keeps the draft", async () => {
    const { composer, finder, ui } = composerWith();
    finder.find = () => Promise.reject(new Error("no ripgrep"));
    composer.type("see @a");
    await until(() => ui.failures.length > 0);
    expect([ui.failures, composer.editor.value]).to.deep.equal([["no ripgrep"], "see @a"]);
  });
});
