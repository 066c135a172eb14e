// `npm run test:sync`. A small version is part of `npm test`.
import { roundTrip } from "./round-trip.ts";

describe("a relay with strfry's default limits", () => {
  it("carries 10,000 messages, one of 1 MB, to a second home and a turn back, with a kill each way", async function () {
    this.timeout(600_000);
    process.env.ANNAL_TEST_PATIENCE_MS ??= "300000";
    await roundTrip(10_000);
  });
});
