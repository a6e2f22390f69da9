"""A small Zaparoo CLI that shares nothing with the reference, not even its language.

With PROGRESS as the first argument, it breaks the contract by printing progress on stdout.
"""

import argparse
import json
import os
import random
import socket
import sys
import time
from collections.abc import Iterator
from typing import Any, NoReturn

PATIENCE = 45.0
# Each command's effect, and the methods that it calls.
COMMANDS: dict[str, tuple[str, list[str]]] = {
    "catalog": ("query", []),
    "devices list": ("query", []),
    "doctor": ("query", ["health"]),
    "media active": ("query", ["media.active"]),
    "media search": ("query", ["media.search"]),
    "run": ("command", ["run"]),
    "state": ("query", ["tokens", "media", "systems"]),
    "stop": ("command", ["stop"]),
    "watch": ("query", []),
}
OPERANDS = {"media search": "query", "run": "text"}


class CliError(Exception):
    def __init__(self, code: int, kind: str, message: object) -> None:
        super().__init__(str(message))
        self.code, self.kind = code, kind


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise CliError(2, "arguments", message)


class Device:
    """One WebSocket connection."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        for attempt in range(8):
            self.socket = socket.create_connection((host, int(port)), PATIENCE)
            self.reader = self.socket.makefile("rb")
            self.socket.sendall(
                f"GET /api HTTP/1.1\r\nHost: {address}\r\nConnection: Upgrade\r\n"
                "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
            )
            status = self.reader.readline().split()[1:2]
            if status == [b"101"]:
                while self.reader.readline().strip():
                    pass
                return
            if status != [b"429"]:
                raise CliError(4, "handshake", "the upgrade failed")
            print("rate limited", file=sys.stderr)
            time.sleep(random.uniform(0, 0.1 * 2**attempt))
        raise CliError(5, "rate-limit", "too many requests")

    def take(self, count: int) -> bytes:
        data = self.reader.read(count)
        if len(data) < count:
            raise CliError(4, "closed", "the device hung up")
        return data

    def messages(self, deadline: float) -> Iterator[dict[str, Any]]:
        while True:
            self.socket.settimeout(max(deadline - time.monotonic(), 0.001))
            if time.monotonic() > deadline:
                raise TimeoutError
            opcode, length = self.take(2)
            if length > 125:
                length = int.from_bytes(self.take(2 if length == 126 else 8), "big")
            payload = self.take(length)
            if opcode == 0x88:
                raise CliError(4, "closed", "the device closed the connection")
            try:
                message = json.loads(payload)
            except ValueError as error:
                raise CliError(1, "protocol", error) from error
            if isinstance(message, dict):
                yield message

    def call(self, method: str, params: object) -> object:
        request_id = os.urandom(8).hex()
        request = {"jsonrpc": "2.0", "id": request_id, "method": method}
        body = json.dumps({**request, "params": params}).encode()
        size = len(body)
        length = (
            bytes([128 | size]) if size < 126 else b"\xfe" + size.to_bytes(2, "big")
        )
        self.socket.sendall(b"\x81" + length + bytes(4) + body)
        messages = self.messages(time.monotonic() + PATIENCE)
        reply = next(m for m in messages if m.get("id", "") in (request_id, None))
        if "error" in reply:
            code = 6 if reply["error"]["code"] == -32002 else 8
            raise CliError(code, "core", reply["error"]["message"])
        return reply["result"]


def parse(words: list[str]) -> argparse.Namespace:
    parser = Parser(allow_abbrev=False)
    parser.add_argument("words", nargs="+")
    for switch in ("--json", "--jsonl", "--agent", "--no-pretty", "--yes"):
        parser.add_argument(switch, action="store_true")
    parser.add_argument("--device", required=True)
    parser.add_argument(
        "--policy", choices=["read-only", "interactive", "unrestricted"]
    )
    parser.add_argument("--max-items", type=int)
    parser.add_argument("--fields")
    parser.add_argument("--seconds", type=float, default=30)
    args = parser.parse_args(words)
    args.policy = args.policy or ("read-only" if args.agent else "interactive")
    args.command, args.params = " ".join(args.words), None
    if (operand := OPERANDS.get(" ".join(args.words[:-1]))) is not None:
        args.command, args.params = " ".join(args.words[:-1]), {operand: args.words[-1]}
    if args.command not in COMMANDS:
        parser.error("unknown command")
    return args


def watch(args: argparse.Namespace) -> None:
    deadline = time.monotonic() + args.seconds
    messages = Device(args.device).messages(deadline)
    print(json.dumps({"type": "ready"}), flush=True)
    try:
        for message in messages:
            line = {**message.get("params", {}), "type": message.get("method")}
            print(json.dumps(line), flush=True)
    except TimeoutError:
        print(json.dumps({"type": "done"}))


def perform(args: argparse.Namespace) -> object:
    effect, methods = COMMANDS[args.command]
    consent = args.policy == "unrestricted" or (
        args.policy == "interactive" and args.yes
    )
    if effect == "command" and not consent:
        raise CliError(1, "denied", f"the {args.policy} policy forbids that")
    if args.command == "catalog":
        return {name: {"effect": kind} for name, (kind, _) in COMMANDS.items()}
    if args.command == "devices list":
        return [args.device]
    results = [Device(args.device).call(method, args.params) for method in methods]
    return results[0] if len(results) == 1 else dict(zip(methods, results, strict=True))


def selected(value: object, paths: list[list[str]]) -> object:
    if [] in paths or not isinstance(value, dict):
        return value
    inner = {key: [path[1:] for path in paths if path[0] == key] for key in value}
    return {key: selected(value[key], rest) for key, rest in inner.items() if rest}


def capped(value: object, cap: int, path: str, cuts: dict[str, int]) -> object:
    if isinstance(value, dict):
        return {
            key: capped(item, cap, f"{path}.{key}", cuts) for key, item in value.items()
        }
    if not isinstance(value, list):
        return value
    if len(value) > cap:
        cuts[path] = cuts.get(path, 0) + len(value) - cap
    return [capped(item, cap, f"{path}[*]", cuts) for item in value[:cap]]


def envelope(args: argparse.Namespace, data: object) -> object:
    effect = COMMANDS[args.command][0]
    cuts: dict[str, int] = {}
    if args.fields:
        data = selected(data, [field.split(".") for field in args.fields.split(",")])
    data = capped(data, args.max_items or 50, "$", cuts)
    warnings = (
        "UNTRUSTED" + " TRUNCATED" * bool(cuts) + " PENDING" * (effect == "command")
    )
    return {
        "meta": [args.command, effect, "device", "untrusted", args.policy],
        "compatibility": "0.1",
        "warnings": warnings,
        "pagination": cuts
        and {"paths": list(cuts), "omitted": sum(cuts.values())}
        or None,
        "data": data,
        "schemaVersion": 2,
    }


def run(words: list[str]) -> None:
    args = parse(words)
    if args.command == "watch":
        watch(args)
    elif args.agent or args.max_items or args.fields:
        print(json.dumps(envelope(args, perform(args))))
    elif args.json:
        print(json.dumps(perform(args), indent=None if args.no_pretty else "\t"))
    else:
        print(f"{args.command}: {perform(args)!a}")


def main(words: list[str]) -> int:
    if words[:1] == ["PROGRESS"]:
        print("Connecting...")
        words = words[1:]
    try:
        run(words)
    except CliError as error:
        failure = error
    except TimeoutError:
        failure = CliError(5, "timeout", "the device took too long")
    except OSError as error:
        failure = CliError(4, "socket", error)
    else:
        return 0
    report = {
        "code": failure.code,
        "error": str(failure),
        "data": {"kind": failure.kind},
    }
    print(json.dumps(report) if "--json" in words else ascii(failure), file=sys.stderr)
    return failure.code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
