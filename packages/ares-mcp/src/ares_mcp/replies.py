"""What a tool call returns. Its first text is the JSON that the CLI prints with `--json`."""

import msgspec
from fastmcp.tools import ToolResult
from mcp_types import TextContent

from ares_core.refusal import Refusal
from ares_executor.catalog.tools import RESULT_TOOL
from ares_mcp.arguments import Page
from ares_mcp.calls import Call, Calls
from ares_mcp.paging import cut

MAX_REPLY_BYTES = 2 * 2**20


def refused(refusal: Refusal) -> ToolResult:
    answer = refusal.as_json()
    return _reply(answer, is_error="refused" in answer)  # A draft is no error.


def still_running(call: Call, calls: Calls) -> ToolResult:
    calls.keep(call)
    message = (
        f"`{call.operation.name}` has not finished, and goes on. Do not send it again. "
        f"Call {RESULT_TOOL} with this `call` to wait for its outcome."
    )
    progress = {"progress": call.progress} if call.progress else {}
    return _reply({"running": True, "call": call.id, "message": message} | progress)


def answered(call: Call, page: Page, calls: Calls) -> ToolResult:
    answer, totals = cut(msgspec.to_builtins(call.answer.result()), call.operation.paged, page)
    if len(msgspec.json.encode(answer)) > MAX_REPLY_BYTES:
        calls.keep(call)
        raise _too_large(call)
    if not totals:
        return _reply(answer)
    calls.keep(call)
    paging: dict[str, object] = {"totals": totals, "offset": page.offset, "limit": page.limit}
    if (end := page.offset + page.limit) < max(totals.values()):
        arguments = {"call": call.id, "offset": end, "limit": page.limit}
        paging["next"] = {"tool": RESULT_TOOL, "arguments": arguments}
    note = {"paging": paging}
    return _reply(answer | note) if isinstance(answer, dict) else _reply(answer, note)


def _too_large(call: Call) -> Refusal:
    return Refusal(
        "LIMIT",
        f"`{call.operation.name}` was carried out, but its answer is larger than "
        f"{MAX_REPLY_BYTES // 2**20} MiB.",
        f"Call {RESULT_TOOL} with `call` {call.id!r} and a smaller `limit`."
        if call.operation.paged
        else f"Ask for less, or use `ares {call.operation.name} --json` in a shell.",
    )


def _reply(*values: object, is_error: bool = False) -> ToolResult:
    texts = [TextContent(type="text", text=msgspec.json.encode(each).decode()) for each in values]
    return ToolResult(texts, is_error=is_error)
