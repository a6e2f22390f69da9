// Answers every JSON-RPC request as a healthy device answers `health`.
import process from "node:process";
import { WebSocketServer } from "ws";

const server = new WebSocketServer({ host: "127.0.0.1", port: 0 }, () => {
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  process.stdout.write(`{"address":"127.0.0.1:${port}"}\n`);
});

server.on("connection", (socket) => {
  socket.on("error", () => socket.terminate());
  socket.on("message", (message) => {
    /** @type {{ id: unknown }} */
    const { id } = JSON.parse(message.toString());
    socket.send(JSON.stringify({ result: { status: "ok" }, jsonrpc: "2.0", id }));
  });
});
