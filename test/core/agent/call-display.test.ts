import { expect } from "chai";
import { createClient, localTransport, type Notification, type Plugin } from "../../../core/index.ts";
import { openChat } from "../../support/chat.ts";
import { afterTest, until } from "../../support/scratch.ts";
import { call } from "../../support/scripted.ts";

const plugin: Plugin = (annal) => {
  const display = { kind: "read", about: (input: object) => input } as const;
  annal.tool({ name: "look", description: "", input: { type: "object" }, effect: "read", display, run: () => "seen" });
};

const displaysIn = (notifications: Notification[]) =>
  notifications.flatMap((each) => (each.type === "event" && each.display) || []);

describe("a call's display", () => {
  it("keeps only what has the right type", async () => {
    const chat = await openChat({ plugins: { plugin } });
    const input = { subject: {}, paths: ["a", 1, "a"], line: "2", plan: [null, { text: "step" }], kind: "edit" };
    chat.model.steps.push(call("look", input), "Done.");
    await chat.client.result(await chat.client.submit({ text: "go" }));
    expect(displaysIn(chat.notifications)).to.deep.equal([
      { kind: "read", paths: ["a"], plan: [{ text: "step" }] },
      { kind: "read" },
    ]);
  });

  it("reaches a client that catches up after it lost its host", async () => {
    const chat = await openChat({ plugins: { plugin } });
    const launch = { cwd: chat.cwd, flags: {}, attended: false };
    const reach = async () => localTransport(chat.host, launch);
    let lose!: () => void;
    const silent = {
      call: async () => {},
      close: async () => {},
      listen: ({ lost }: any) => ((lose = lost), () => {}),
    };
    const client = createClient(chat.client.session, silent, { launch, nextEvent: 0, reach });
    afterTest(() => client.close());
    const heard: Notification[] = [];
    client.subscribe((notification) => heard.push(notification));

    chat.model.steps.push(call("look", { subject: "it" }), "Done.");
    await chat.client.result(await chat.client.submit({ text: "go" }));
    lose();
    await until(() => heard.some(({ type }) => type === "questions"));
    expect(displaysIn(heard)).to.deep.equal([{ kind: "read", subject: "it" }, { kind: "read" }]);
  });
});
