"""Answers every JSON-RPC request as a healthy device answers `health`."""

import asyncio
import contextlib
import json

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed


async def answer(socket: ServerConnection) -> None:
    with contextlib.suppress(ConnectionClosed):
        async for message in socket:
            request_id = json.loads(message)["id"]
            reply = {"result": {"status": "ok"}, "jsonrpc": "2.0", "id": request_id}
            await socket.send(json.dumps(reply, separators=(",", ":")))


async def main() -> None:
    async with serve(answer, "127.0.0.1", 0) as server:
        port = next(iter(server.sockets)).getsockname()[1]
        print(json.dumps({"address": f"127.0.0.1:{port}"}), flush=True)
        await server.serve_forever()


asyncio.run(main())
