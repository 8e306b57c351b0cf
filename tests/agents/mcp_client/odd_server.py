"""An MCP server on stdio that misbehaves on request. It adds each call, with its process ids, to a file."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

TOOLS = [{"name": "do", "inputSchema": {"type": "object", "properties": {"how": {"type": "string"}}}}]


def do(how):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "600"])
    with Path(sys.argv[1]).open("a") as log:
        print(os.getpid(), child.pid, file=log)
    if how == "hang":
        time.sleep(600)
    if how == "die":
        sys.exit(f"The key {os.environ['KEY']} is wrong")
    while how.startswith("flood"):
        print("x" * 10_000, end="", file=sys.stderr if "errors" in how else sys.stdout)
    if how == "nest":
        print("[" * 5000, flush=True)
    return {"content": [{"type": "text", "text": json.dumps(dict(os.environ))}, IMAGE]}


IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}


def answer(request):
    match request["method"]:
        case "initialize":
            about = {"serverInfo": {"name": "odd", "version": "1"}, "capabilities": {"tools": {}}}
            return {"result": about | {"protocolVersion": "2025-06-18"}}
        case "tools/list":
            return {"result": {"tools": TOOLS}}
        case "tools/call":
            return {"result": do(request["params"]["arguments"]["how"])}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    print("Starting up…", flush=True)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer(request)), flush=True)
