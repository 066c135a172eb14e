import { expect } from "chai";
import { SavedLayout } from "../../tui/saved-layout.ts";
import { scratchHome } from "../support/scratch.ts";

describe("what the screen remembers", () => {
  it("keeps the changes of terminals that save at once", async () => {
    const home = scratchHome();
    const projects = ["a", "b", "c", "d"];
    const screens = projects.map((project) => Object.assign(new SavedLayout(home, project), { split: project }));
    screens[0]!.theme = "light";
    await Promise.all(screens.map((screen) => screen.save()));
    await screens[1]!.save();
    for (const project of projects)
      expect(new SavedLayout(home, project)).to.include({ split: project, theme: "light" });
  });
});
