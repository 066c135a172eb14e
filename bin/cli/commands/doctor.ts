import { AnnalError, plural } from "../../../core/index.ts";
import { table } from "../../../plugins/lib/format.ts";
import type { CliCommand } from "./command.ts";

export const doctor: CliCommand<object> = {
  usage: "doctor",
  description: "Check the set-up, and say what to do about anything wrong. It uses no network",
  example: ["annal doctor --json", "Each finding has a check, a level and a text"],
  async action(invocation) {
    const findings = await (await import("../../services/doctor.ts")).runChecks(invocation);
    await invocation.print(findings, table(findings.map(({ level, check, text }) => [level, check, text])));
    const problems = findings.filter(({ level }) => level === "problem").length;
    if (problems > 0)
      throw new AnnalError("config", `Found ${plural(problems, "problem")}; each line says what to do.`);
  },
};
