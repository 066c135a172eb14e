// Puts @nostr-relay/core on a loopback port, with its SQLite repository and every default. It runs where they are installed.
import { NostrRelay } from "@nostr-relay/core";
import { EventRepositorySqlite } from "@nostr-relay/event-repository-sqlite";
import { Validator } from "@nostr-relay/validator";
import { WebSocketServer } from "ws";

const repository = new EventRepositorySqlite(process.argv[2]);
await repository.init();
const relay = new NostrRelay(repository);
const validator = new Validator();

const server = new WebSocketServer({ host: "127.0.0.1", port: 0 }, () => {
  console.log(`ws://127.0.0.1:${server.address().port}`);
});
server.on("connection", (socket) => {
  relay.handleConnection(socket);
  socket.on("close", () => relay.handleDisconnect(socket)).on("error", () => {});
  socket.on("message", (data) => {
    validator
      .validateIncomingMessage(data)
      .then((message) => relay.handleMessage(socket, message))
      .catch((error) => socket.send(JSON.stringify(["NOTICE", error.message])));
  });
});
