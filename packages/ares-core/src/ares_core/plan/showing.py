"""A plan and its task board as they stand."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from ares_core.attempts.state import Attempts
from ares_core.gates.documents import document_change
from ares_core.gates.state import gate_state
from ares_core.ledger.state import State
from ares_core.plan.commands import ListTasks
from ares_core.plan.controls import in_flight
from ares_core.plan.definition import GATE_PREFIX, PLAN, GateSpec, HubSpec, Spec, StepSpec
from ares_core.plan.editing import is_edited
from ares_core.plan.nodes import Node
from ares_core.plan.scheduling import is_blocked
from ares_core.plan.state import Plan, plan_text
from ares_core.plan.tasks import held_resources, is_for, obstacle, role_of, task_spec
from ares_core.plan.views import Claim, NodeView, PlanView, TaskBoard, TaskView
from ares_core.refusal import listing

_HALTED = ("failed", "cancelled", "uncertain", "stale")


def plan_view(state: State, on_disk: str | None, controller: dict[str, Any] | str) -> PlanView:
    plan = state[Plan]
    definition = plan.require()
    nodes = tuple(_node_view(state, node) for node in plan.nodes.by_id.values())
    edit = None
    if is_edited(state, on_disk):
        edit = document_change(PLAN, plan_text(state).decode(), on_disk)
    return PlanView(
        definition=definition,
        revision=plan.revision,
        state=plan.phase,
        paused_because=_paused_because(plan),
        nodes=nodes,
        totals=dict(Counter(node.status for node in nodes)),
        uncertain=tuple(node.id for node in nodes if node.status == "uncertain"),
        attention=tuple(node.id for node in nodes if _needs_attention(plan, node)),
        blocked=is_blocked(state),
        controller=controller,
        unused_command_id=plan.unused_command_id,
        hub_project=plan.hub_project,
        edit=edit,
    )


def _paused_because(plan: Plan) -> str | None:
    return plan.pause.reason if plan.pause and plan.phase == "paused" else None


def _needs_attention(plan: Plan, view: NodeView) -> bool:
    is_rejected = view.gate is not None and view.gate.state == "rejected"
    return view.status in _HALTED or is_rejected or _lacks_only_outputs(plan.nodes[view.id])


def _lacks_only_outputs(node: Node) -> bool:
    return node.kind == "gate" and not node.lacks_release and node.lacks_proof > 0


def _node_view(state: State, node: Node) -> NodeView:
    view = NodeView(
        id=node.id,
        kind=node.kind,
        status=node.status,
        summary=_summary(node.spec),
        needs=node.parents,
        dispatch_id=node.dispatch_id,
        dispatch_count=node.dispatch_count,
        task_id=node.task_id,
        output=node.output,
        reason=node.reason,
        last_observed=node.last_observed,
        lease=node.lease,
    )
    if node.kind == "gate":
        gate = gate_state(state, GATE_PREFIX + node.id, node.binding)
        if gate.state == "rejected" and gate.decided:
            return replace(view, gate=gate, reason=f"Rejected: {gate.decided.reason}")
        reason = "A node above it was skipped or has no output." * _lacks_only_outputs(node)
        return replace(view, gate=gate, reason=reason or None)
    if not node.attempts:
        return view
    attempts = state[Attempts]
    errors = (attempts.active(id).error for id in in_flight(state, node.attempts))
    view = replace(view, reason=node.reason or next(filter(None, errors), None))
    if len(node.attempts) > 1:
        return replace(view, attempt_ids=node.attempts)
    row = attempts.get(node.attempts[0])
    return replace(view, attempt_id=node.attempts[0], retry_of=row.retry_of if row else None)


def _summary(spec: Spec) -> str:
    match spec:
        case StepSpec():
            return spec.command
        case GateSpec():
            return f"approve {listing(spec.binds, 3)}" if spec.binds else "approve"
        case HubSpec():
            return f"hub {spec.campaign}/{spec.unit}"
    return spec.title


def mermaid(nodes: Sequence[NodeView]) -> str:
    return "\n".join(_mermaid_lines(nodes))


_SHAPES = {"step": '["%s"]', "gate": '{{"%s"}}', "task": '(["%s"])', "hub": '[["%s"]]'}
_FILLS = {
    "done": "#c8e6c9",
    "ready": "#bbdefb",
    "dispatched": "#fff59d",
    "skipped": "#e0e0e0",
    **dict.fromkeys(_HALTED, "#ffcdd2"),
}


def _mermaid_lines(nodes: Sequence[NodeView]) -> Iterator[str]:
    names = {node.id: f"n{index}" for index, node in enumerate(nodes)}
    yield "flowchart TD"
    for node in nodes:
        label = "<br>".join(map(_mermaid_text, (node.id, node.summary, node.status)))
        style = f":::{node.status}" if node.status in _FILLS else ""
        yield f"  {names[node.id]}{_SHAPES[node.kind] % label}{style}"
    for node in nodes:
        yield from (f"  {names[parent]} --> {names[node.id]}" for parent in node.needs)
    for status in sorted(_FILLS.keys() & {node.status for node in nodes}):
        yield f"  classDef {status} fill:{_FILLS[status]},color:#000"


def _mermaid_text(text: str) -> str:
    """Entity codes keep a label from being read as Mermaid, Markdown or HTML."""
    return "".join(c if c.isalnum() or c in " -.,/" else f"#{ord(c)};" for c in text)


def task_board(state: State, command: ListTasks) -> TaskBoard:
    plan = state[Plan]
    held, tasks = held_resources(plan), _tasks_for(plan, command.role)
    views = (_task_view(task, held) for task in tasks if command.status in (None, task.status))
    return TaskBoard(
        state=plan.phase if plan.definition else None,
        paused_because=_paused_because(plan),
        tasks=tuple(sorted(views, key=lambda view: (not view.open, -view.priority))),
    )


def task_view(state: State, id: str) -> TaskView:
    return _task_view(state[Plan].node(id), held_resources(state[Plan]))


def claim_view(state: State, id: str | None, role: str | None) -> Claim:
    tasks = _tasks_for(state[Plan], role)
    return Claim(
        task=task_view(state, id) if id else None,
        unfinished=sum(task.status in ("pending", "ready", "dispatched") for task in tasks),
    )


def _tasks_for(plan: Plan, role: str | None) -> list[Node]:
    return [it for it in plan.nodes.by_id.values() if it.kind == "task" and is_for(it, role)]


def _task_view(task: Node, held: Mapping[str, str]) -> TaskView:
    spec, fault = task_spec(task), obstacle(task, held)
    return TaskView(
        id=task.id,
        title=spec.title,
        instructions=spec.instructions,
        status=task.status,
        role=role_of(task),
        priority=spec.priority,
        acceptance=spec.acceptance,
        resources=spec.resources,
        needs=task.parents,
        open=not fault,
        reason=fault if task.status == "ready" else None,
        lease=task.lease,
        lease_seconds=spec.lease_seconds,
        failures=task.failures,
        notes=task.notes,
        output=task.output,
    )
