"""The real `ares mcp` process, with a real client."""

import asyncio
import json
import os
import signal
import subprocess

from fastmcp import Client
from fastmcp.client.transports import StdioTransport

from support.lab import ARES, Lab, answering, ares, protocol_value

HANDSHAKE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


def test_an_agent_designs_a_study_and_gets_a_score(tmp_path):
    lab = Lab(tmp_path).designed(approve=False)
    commit = lab.commit(answering("ARES_SEED + 40"))
    already = len(lab.events())

    async def work():
        async with Client(StdioTransport(ARES, ["mcp"], env=dict(os.environ))) as client:

            async def call(tool, **arguments):
                reply = await client.call_tool(tool, {"study": str(lab.root), **arguments})
                assert reply.structured_content is None
                return json.loads(reply.content[0].text)

            await call("ares_protocol_set", protocol=protocol_value(method="Set over MCP"))
            await call("ares_gate", action="approve", gate="design")
            started = await call("ares_attempt_run", repo=str(lab.repo), commit=commit, seed=2)
            await asyncio.to_thread(lab.settled)
            return started, await call("ares_attempt_show", id=started["id"])

    started, ended = asyncio.run(work())

    assert started["status"] in ("queued", "running")
    assert ended["metrics"][0]["value"] == 42
    assert ended == json.loads(ares("attempt", "show", lab.root, ended["id"], "--json").stdout)
    assert [each["actor"] for each in lab.events()[already : already + 2]] == [
        {"kind": "agent", "id": "mcp"}
    ] * 2


def test_the_server_speaks_an_older_protocol_says_nothing_else_and_stops_on_sigterm():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([ARES, "mcp"], text=True, **pipes) as server:

        def say(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline()) if "id" in message else None

        greeting = say(id=1, method="initialize", params=HANDSHAKE)["result"]
        say(method="notifications/initialized")
        reply = say(id=2, method="tools/call", params={"name": "ares_manifest", "arguments": {}})
        server.send_signal(signal.SIGTERM)

        assert server.wait() == 143
        assert server.stdout.read() + server.stderr.read() == ""
    assert greeting["protocolVersion"] == "2025-06-18"
    assert greeting["serverInfo"]["name"] == "ares"
    manifest = json.loads(reply["result"]["content"][0]["text"])
    assert manifest["version"] == greeting["serverInfo"]["version"]
