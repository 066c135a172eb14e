import { conformance } from "../../../bin/services/conformance/index.ts";
import { anthropicSubject } from "../../support/wires/anthropic.ts";

describe("the Anthropic provider conforms", () => {
  for (const { name, run } of conformance(anthropicSubject)) it(name, run);
});
