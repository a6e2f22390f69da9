// Echoes every WebSocket message: mockttp cannot compute a reply.
import process from "node:process";
import { getLocal } from "mockttp";

const server = getLocal({ recordTraffic: false });
await server.start();
await server.forAnyWebSocket().thenEcho();
process.stdout.write(`{"address":"127.0.0.1:${server.port}"}\n`);
