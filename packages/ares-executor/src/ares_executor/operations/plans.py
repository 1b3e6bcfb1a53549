"""Setting, showing and steering a plan. None of these starts a step."""

from msgspec.structs import replace

from ares_core.plan.commands import ControlPlan, SetPlan, ShowPlan
from ares_core.plan.controls import decide_control
from ares_core.plan.definition import PLAN
from ares_core.plan.document import check_graph
from ares_core.plan.editing import decide_set
from ares_core.plan.gate import PlanGate, plan_gates
from ares_core.plan.mermaid import mermaid
from ares_core.plan.showing import plan_view
from ares_core.plan.state import Plan, Receipt
from ares_core.plan.views import PlanResult, PlanView
from ares_executor.plans.checking import check_against_catalog
from ares_executor.plans.office import current_controller
from ares_executor.session import Session
from ares_executor.supervisor.office import ensure_supervisor


def set_plan(session: Session, command: SetPlan) -> PlanResult:
    check_graph(command.plan)
    check_against_catalog(command.plan, session.root)
    session.commit(
        lambda state: decide_set(state, command.plan, session.read_text(PLAN), session.actor)
    )
    plan = session.state[Plan]
    stale = tuple(node.id for node in plan.nodes.by_id.values() if node.status == "stale")
    return PlanResult(definition=plan.require(), state="paused", stale=stale)


def show(session: Session, command: ShowPlan) -> PlanView:
    view = plan_view(session.state, session.read_text(PLAN), current_controller(session.root))
    return replace(view, mermaid=mermaid(view.nodes)) if command.mermaid else view


def control(session: Session, command: ControlPlan) -> Receipt:
    session.commit(
        lambda state: decide_control(state, command, session.read_text(PLAN), session.actor)
    )
    if command.action == "cancel":
        ensure_supervisor(session.store)
    return session.state[Plan].receipts[command.command_id]


def gates(session: Session) -> list[PlanGate]:
    return plan_gates(session.state, session.read_text(PLAN))
