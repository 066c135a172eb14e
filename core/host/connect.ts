// The transport to a host in this process.
import type { Launch } from "../agent/runtime.ts";
import type { Client } from "../api/client.ts";
import { CLOSED } from "../util/errors.ts";
import { type ClientTransport, createClient } from "./client.ts";
import { Host } from "./host.ts";
import { MethodRunner } from "./method-runner.ts";
import { forgetTickets } from "./send-once.ts";
import type { Notification } from "../api/types.ts";

export function localTransport(host: Host, launch: Launch): ClientTransport {
  const runner = new MethodRunner(host, launch);
  let stopListening = (): void => {};
  let closing: Promise<void> | undefined;
  host.live.launches.add(launch);

  async function close(client: string | undefined): Promise<void> {
    if (client && !host.swapping) forgetTickets(host.session, client);
    await runner.stopForks(CLOSED);
    await host.release(launch).finally(stopListening);
  }

  return {
    call: (name, params) => runner.call(name, params),
    listen({ notification }) {
      const listener = (told: Notification): void => host.runAs(launch, () => notification(told));
      host.live.listeners.add(listener);
      return (stopListening = () => void host.live.listeners.delete(listener));
    },
    close: (client) => (closing ??= close(client)),
  };
}

export function connect(host: Host, launch: Launch): Client {
  return createClient(host.session.id, localTransport(host, launch));
}
