// The disk fills in the middle of real turns, and is freed while the same host still runs.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "chai";
import { call } from "../support/anthropic-server.ts";
import { afterTest, filesBelow } from "../support/scratch.ts";
import { served } from "../support/served.ts";
import { dial, serve } from "../support/socket.ts";
import { Chance, seeds } from "./chance.ts";
import { eventsOf, expectAllSettled, expectNothingLost, type Witnessed } from "./promises.ts";

const IS_REAL = Boolean(process.env.ANNAL_TEST_MOUNT);

/** Leaves the host `room` more bytes, and returns the function that frees the rest. */
type Fill = (pid: number, room: number) => () => void;

/** A small file system of its own, which needs the mount namespace of `npm run test:disk`. */
function realDisk(home: string): Fill {
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=8m,mode=700", "annal", home]);
  afterTest(() => execFileSync("umount", ["--lazy", home]));
  return (_pid, room) => {
    const filler = join(home, "filler");
    expect(() => writeFileSync(filler, Buffer.alloc(8 * 2 ** 20))).to.throw("ENOSPC");
    truncateSync(filler, statSync(filler).size - room);
    return () => rmSync(filler);
  };
}

/** A limit on the size of a file, which LevelDB's log meets first. */
function limitedFiles(home: string): Fill {
  return (pid, room) => {
    const log = filesBelow(join(home, "sessions")).find((path) => /\d\.log$/.test(path))!;
    const limit = (bytes: number | string) => void execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);
    limit(statSync(log).size + room);
    return () => limit("unlimited");
  };
}

const hasPrlimit = spawnSync("prlimit", ["--version"]).status === 0;
if (!hasPrlimit) console.warn("The test of a full disk is left out, since it needs Linux's prlimit.");

describe("a full disk", () => {
  for (const seed of hasPrlimit ? seeds("0") : []) {
    it(`stops the turn, and loses nothing that was acknowledged, with the seed ${seed}`, async () => {
      const chance = new Chance(`disk ${seed}`);
      const { server, annal } = await served({ effects: "" });
      const fill = (IS_REAL ? realDisk : limitedFiles)(annal.home);
      const { session, pid, child, finished } = await serve(annal);
      const client = await dial(annal, session);
      await client.call("hello", { protocol: 1, cwd: annal.cwd, flags: { mode: "auto" } });
      const accepted: string[] = [];

      /** Returns the error that it met, if any. */
      async function takeTurn() {
        const noise = () => chance.bytes(1 + chance.below(3000)).toString("hex");
        const text = `job ${noise()}`;
        server.steps = [call("shell", { command: `echo mark-${chance.bytes(6).toString("hex")} >> effects` }), noise()];
        const submitted = await client.call("submit", { text });
        if (submitted.error) return submitted.error.message;
        accepted.push(text);
        const { result, error } = await client.call("result", submitted.result);
        return error?.message ?? result.error;
      }

      expect(await takeTurn()).to.equal(undefined);
      const free = fill(pid, chance.below(60_000));
      let error;
      for (let turns = 0; turns < 50 && !error; turns++) error = await takeTurn();
      expect(error).to.include("free some space");
      free();
      const afterwards = await takeTurn();
      // If the file of a message's sender met the full disk, the journal stops only if its head file met it too.
      if (error.startsWith("The message could not be stored")) expect(afterwards ?? "").to.match(/^$|^The head file/);
      else expect(afterwards, "LevelDB would acknowledge this, and lose it").to.include("free some space");
      child.kill(chance.pick(["SIGTERM", "SIGKILL"] as const));
      await finished;
      if (IS_REAL) {
        const freeAgain = fill(pid, chance.below(30_000));
        const { status, stderr } = await annal.run("status");
        if (status !== 0) expect([status, stderr.match(/space/)?.[0]], stderr).to.eql([1, "space"]);
        freeAgain();
      }

      const told = client.messages.flatMap(({ params }) =>
        params?.event?.type === "message" ? params.event.body : [],
      );
      expect(told).to.have.length.above(3);
      const witnessed = (): Witnessed => {
        const effects = readFileSync(join(annal.cwd, "effects"), "utf8").split("\n").filter(Boolean);
        return { accepted, shown: told, effects };
      };
      const { events, needsWord } = await eventsOf(annal, session);
      expectNothingLost(events, witnessed());
      if (needsWord) await annal.ok("resolve", "done");
      server.steps = [];
      expect(await annal.pipe("and now\n", "--plain", "--mode", "auto")).to.include({ status: 0 });
      const after = await eventsOf(annal, session);
      expectNothingLost(after.events, witnessed());
      expectAllSettled(after.events);
      expect(server.refused).to.be.empty;
    });
  }
});
