"""Warm MCP reads of a large study, against an empty fastmcp tool: python mcp_reads.py [ATTEMPTS]

Both servers are real processes on standard input and output, and the calls take turns.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from harness import ARES, DATA, HERE, print_header, print_row

ROUNDS = 200
EMPTY = """
from fastmcp import FastMCP
server = FastMCP("empty")
server.tool(lambda: "", name="empty")
server.run("stdio", show_banner=False, log_level="WARNING")
"""


async def milliseconds(client, tool, arguments):
    began = time.perf_counter()
    await client.call_tool(tool, arguments)
    return (time.perf_counter() - began) * 1000


async def measure(folder):
    study, environment = {"study": str(folder)}, dict(os.environ)
    async with (
        Client(StdioTransport(sys.executable, ["-c", EMPTY], env=environment)) as empty,
        Client(StdioTransport(ARES, ["mcp"], env=environment)) as ares,
    ):
        page = json.loads((await ares.call_tool("ares_attempt_list", study)).content[0].text)
        calls = [
            (empty, "empty", {}),
            (ares, "ares_status", study),
            (ares, "ares_brief", study),
            (ares, "ares_gate", study | {"action": "list"}),
            (ares, "ares_attempt_list", study),
            (ares, "ares_attempt_show", study | {"id": page["attempts"][0]["id"]}),
            (ares, "ares_investigate_show", study),
        ]
        rounds = [[await milliseconds(*call) for call in calls] for _ in range(ROUNDS + 5)][5:]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print_header("Tool", "Median ms", "Times the empty tool")
    for (_, tool, _), median in zip(calls, medians, strict=True):
        print_row(f"`{tool}`", f"{median:.1f}", f"{median / medians[0]:.1f}")


if __name__ == "__main__":
    attempts = sys.argv[1] if len(sys.argv) > 1 else "10000"
    folder = DATA.absolute() / f"mcp-{attempts}"
    if not folder.exists():
        maker = [sys.executable, HERE / "make_study.py", folder, attempts]
        subprocess.run(maker, check=True, stdout=subprocess.DEVNULL)
    asyncio.run(measure(folder))
