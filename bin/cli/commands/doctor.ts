import { AnnalError, plural } from "../../../core/index.ts";
import { table } from "../../../plugins/lib/format.ts";
import type { CliCommand } from "./command.ts";

export const doctor: CliCommand<object> = {
  usage: "doctor",
  description: "Check the set-up, and say what to do about anything wrong. It uses no network",
  example: ["annal doctor --json", "Each finding has a check, a level and a text"],
  async action(invocation) {
    const { searchOtherAgents } = await import("../../services/other-agents/search.ts");
    // Another check reports a set-up that does not load.
    const searched = invocation.setup().then(
      (setup) => searchOtherAgents(setup, invocation),
      () => undefined,
    );
    const offer = searched.then(
      (found) => found?.offer,
      () => undefined,
    );
    const findings = await (await import("../../services/doctor.ts")).runChecks(invocation, searched);
    await invocation.print(findings, table(findings.map(({ level, check, text }) => [level, check, text])));
    const left = await offer;
    if (left) await (await import("../bring-in.ts")).offerAfterDoctor(invocation, left);
    const problems = findings.filter(({ level }) => level === "problem").length;
    if (problems > 0)
      throw new AnnalError("config", `Found ${plural(problems, "problem")}; each line says what to do.`);
  },
};
