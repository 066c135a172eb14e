import { conformance } from "../../../bin/services/conformance/index.ts";
import { OAuthServer } from "../../support/oauth-server.ts";
import { chatgptSubject, openaiSubject } from "../../support/wires/openai.ts";
import { slowIt } from "../../support/size.ts";

describe("the OpenAI provider conforms", () => {
  for (const { name, run } of conformance(openaiSubject)) it(name, run);
});

describe("the ChatGPT provider conforms", () => {
  let issuer: OAuthServer;
  beforeEach(async () => (issuer = await OAuthServer.start()));
  for (const { name, run } of conformance(chatgptSubject(() => issuer.url))) slowIt(name, run);
});
