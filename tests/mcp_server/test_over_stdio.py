"""The real `ares mcp` process, spoken to line by line."""

import json
import signal
import subprocess

from support.lab import ARES

HANDSHAKE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


def test_the_server_speaks_an_older_protocol_says_nothing_else_and_stops_on_sigterm():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([ARES, "mcp", "--tools", "manifest"], text=True, **pipes) as server:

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
    assert "structuredContent" not in reply["result"]
    manifest = json.loads(reply["result"]["content"][0]["text"])
    assert manifest["version"] == greeting["serverInfo"]["version"]
