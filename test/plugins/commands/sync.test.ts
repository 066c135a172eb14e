import { expect } from "chai";
import { SYNC_COMMAND } from "../../../plugins/commands/sync.ts";

async function requestOf(args: string) {
  let request: unknown;
  const client = { sync: async (asked: unknown) => ((request = asked), {}) };
  await SYNC_COMMAND.run(args, { client } as any);
  return request;
}

describe("the arguments of /sync", () => {
  it("name the same folder bare, in quotes, or as a terminal writes a dropped one", async () => {
    for (const folder of ["/my drive", '"/my drive"', "'/my drive'", "/my\\ drive"]) {
      const request = { action: "push", url: "/my drive", check: false, confirmed: true };
      expect(await requestOf(`push ${folder} --yes`)).to.deep.equal(request);
    }
  });

  it("are refused with a flag that the action does not take, or a value for one that takes none", async () => {
    for (const flag of ["--write", "--yes=no", "-y"]) {
      expect(String(await requestOf(`push /drive ${flag}`).catch(String))).to.include(`has no ${flag};`);
    }
  });
});
