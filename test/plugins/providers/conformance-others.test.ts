import { conformance } from "../../../bin/services/conformance/index.ts";
import { compatibleSubject, openRouterSubject } from "../../support/wires/chat-completions.ts";
import { ollamaSubject } from "../../support/wires/ollama.ts";
import { sized } from "../../support/size.ts";

for (const subject of [compatibleSubject, ollamaSubject, ...sized([], [openRouterSubject])]) {
  describe(`the provider of ${subject.model} conforms`, () => {
    for (const { name, run } of conformance(subject)) it(name, run);
  });
}
