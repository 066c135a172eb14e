import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { ClassicLevel } from "classic-level";
import { Inspection } from "../../../core/journal/inspection.ts";
import { scratch } from "../../support/scratch.ts";

/** Each `addTables` opens the database, and leaves it closed. */
function database() {
  const directory = scratch();
  const folder = join(directory, "journal");
  let keys = 0;
  async function addTables(count: number) {
    const db = new ClassicLevel<string, Buffer>(folder, { valueEncoding: "buffer" });
    for (const until = keys + count; keys < until; keys++) {
      await db.put(String(1000 + keys), randomBytes(100));
      // Compacting a range with no keys only writes out what is in memory.
      await db.compactRange("z", "zz");
    }
    await db.close();
  }
  const tables = () => readdirSync(folder).filter((name) => name.endsWith(".ldb"));
  return { folder, addTables, tables, inspection: new Inspection(directory) };
}

describe("the quick check of tables before an input", () => {
  it("takes a new table or two, and leaves more to the full check", async () => {
    const { addTables, tables, inspection } = database();
    await addTables(2);
    expect(inspection.dueForQuickCheck()).to.have.members(tables()).and.have.length(2);
    inspection.check(tables());
    expect(inspection.dueForQuickCheck()).to.be.empty;
    await addTables(3);
    expect(inspection.dueForQuickCheck()).to.be.empty;
    expect(inspection.due("changed")).to.have.length(3);
  });

  it("comes round to every table that was written to", async () => {
    const { folder, addTables, tables, inspection } = database();
    await addTables(70);
    inspection.check(tables());
    for (const name of tables()) writeFileSync(join(folder, name), readFileSync(join(folder, name)).subarray(1));
    const [first, second] = [inspection.dueForQuickCheck(), inspection.dueForQuickCheck()];
    expect(first).to.have.length(64);
    expect([...new Set([...first, ...second])]).to.have.members(tables());
    expect(() => inspection.check(first)).to.throw("does not match its checksums");
  });
});
