// Ends a server and its descendants. It is a process of its own, so that it works even when Annal is killed.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";

const DESCENDANT_GROUPS = `
{ parent[$1] = $2; group[$1] = $3 }
END {
  ours[leader] = 1
  do {
    grew = 0
    for (pid in parent) if (parent[pid] in group && group[parent[pid]] in ours && !(group[pid] in ours)) ours[group[pid]] = grew = 1
  } while (grew)
  for (each in ours) if (each != leader && each + 0 > 1) print each
}`;

/**
 * Its input ends when Annal asks, or ends. It holds the server's input open as descriptor 3 until it has noted the
 * descendants, which cannot be traced once the server has gone. Then: end of input, SIGTERM, SIGKILL.
 */
const SCRIPT = `
read -r _
groups="$1 $(ps -A -o pid= -o ppid= -o pgid= | awk -v leader="$1" "$2")"
exec 3>&-
signal() { reached=1; for group in $groups; do kill -s "$1" -- "-$group" && reached=0; done; return $reached; }
linger() { for _ in 1 2 3 4 5 6 7 8 9 10; do signal 0 || exit 0; sleep 0.05; done; }
linger; signal TERM; linger; signal KILL
`;

/** `server` leads a process group. Returns the function that ends it, in little more than a second at most. */
export function reaperOf(server: ChildProcessWithoutNullStreams): () => Promise<void> {
  const reaper = spawn("/bin/sh", ["-c", SCRIPT, "annal-mcp-reaper", String(server.pid), DESCENDANT_GROUPS], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    stdio: ["pipe", "ignore", "ignore", server.stdin],
    detached: true,
  });
  const done = new Promise((resolve) => reaper.on("exit", resolve).on("error", resolve));
  return async () => {
    // Not `end`, which would shut the socket for the reaper too.
    server.stdin.destroy();
    reaper.stdin?.destroy();
    await done;
    server.kill("SIGKILL");
  };
}
