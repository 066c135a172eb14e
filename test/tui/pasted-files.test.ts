import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { mentionsIn } from "../../core/api/find-mentions.ts";
import { readClipboard } from "../../tui/composer/clipboard.ts";
import { labelPasted, mentionsOfDropped, pastedIn } from "../../tui/composer/pasted-files.ts";
import { clipboardWith } from "../support/media.ts";
import { afterTest, scratch } from "../support/scratch.ts";
import { failureOf } from "../support/sync.ts";

describe("a dropped file", () => {
  it("becomes a mention of that very file, however the terminal writes its path", () => {
    const names = ["plain.png", "Screenshot at 9.41.00\u202fAM.png", "it's (1).PDF", 'a "b".jpg', "写真.jpeg"];
    const folder = scratch(Object.fromEntries([...names, "notes.txt"].map((name) => [name, "x"])));
    const paths = names.map((name) => `${folder}/${name}`);
    const forms = [
      (path: string) => path.replace(/[ '"()]/g, "\\$&"),
      (path: string) => `'${path.replaceAll("'", "'\\''")}'`,
      (path: string) => pathToFileURL(path).href,
    ];
    const pastes = [paths.join("\n"), ...forms.map((form) => `${paths.map(form).join(" ")} `)];
    for (const paste of pastes) expect(mentionsIn(mentionsOfDropped(paste)!).map(({ word }) => word)).to.eql(paths);
    for (const text of [`${folder}/notes.txt`, `${folder}/gone.png`, `see ${paths[0]}`, " "]) {
      expect(mentionsOfDropped(text)).to.equal(undefined);
    }
  });
});

describe("the clipboard", () => {
  function withOnly(variables: Record<string, string>) {
    const become = (env: object) => {
      for (const name of Object.keys(process.env)) delete process.env[name];
      Object.assign(process.env, env);
    };
    const before = { ...process.env };
    afterTest(() => become(before));
    become(variables);
  }

  it("gives a picture or copied files under Wayland, and says what is missing", async function () {
    if (process.platform === "darwin") this.skip();
    withOnly({ WAYLAND_DISPLAY: "made-up", PATH: clipboardWith("bytes", "image/jpeg") });
    expect(await readClipboard()).to.eql({ picture: Buffer.from("bytes"), ending: "jpeg" });
    process.env.PATH = clipboardWith("file:///a.png", "text/uri-list");
    expect(await readClipboard()).to.eql({ text: "file:///a.png" });
    process.env.PATH = clipboardWith("sound", "audio/wav");
    expect((await failureOf(readClipboard())).message).to.include("holds no picture");
    process.env.PATH = scratch();
    expect((await failureOf(readClipboard())).message).to.include("install wl-clipboard");
    delete process.env.WAYLAND_DISPLAY;
    expect((await failureOf(readClipboard())).message).to.include("over SSH");
  });

  it("attaches only the pictures whose labels are still in the line", () => {
    const [, second] = ["one", "two"].map((content) => labelPasted(Buffer.from(content), "png"));
    const lost: string[] = [];
    const attached = pastedIn(`${second} and [pasted-20200101-000000.png]`, (name) => lost.push(name));
    expect(attached!.map(({ data }) => atob(data))).to.eql(["two"]);
    expect(lost).to.eql(["pasted-20200101-000000.png"]);
  });
});
