import asyncio
import json

from fastmcp import Client

from ares_mcp.server import build_server


class Agent:
    """A client whose calls block, so that a test reads from top to bottom."""

    def __init__(self, server=None, **options):
        self.runner = asyncio.Runner()
        self.client = Client(server or build_server(**options))

    def __enter__(self):
        self.runner.run(self.client.__aenter__())
        return self

    def __exit__(self, *_):
        self.runner.run(self.client.close())
        self.runner.close()

    def tools(self):
        return {tool.name: tool for tool in self.runner.run(self.client.list_tools())}

    def reply(self, tool, **arguments):
        arguments = json.loads(json.dumps(arguments, default=str))
        return self.runner.run(self.client.call_tool(tool, arguments, raise_on_error=False))

    def call(self, tool, **arguments):
        reply = self.reply(tool, **arguments)
        assert not reply.is_error, reply.content
        return json.loads(reply.content[0].text)

    def refusal(self, tool, **arguments):
        reply = self.reply(tool, **arguments)
        value = json.loads(reply.content[0].text)
        assert reply.is_error
        assert value["refused"] is True
        (issue,) = value["issues"]
        assert issue["severity"] == "error"
        return issue
