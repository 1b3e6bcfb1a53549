from collections.abc import Iterator

from ares_cli.terminal import bad, bold, dim, facts, moment, table, warn
from ares_core.agents.events import Agent, Usage
from ares_core.agents.views import AgentList, Transcript

_MOST_CALLS = 20


def spent(usage: Usage) -> str:
    parts = []
    if usage.input_tokens is not None:
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens or 0:,} out")
    if usage.cost_usd is not None:
        parts.append(f"${usage.cost_usd:.4f}")
    return ", ".join(parts)


def agent(answer: Agent) -> Iterator[str]:
    isolation = "sandbox" if answer.sandboxed else warn("none; it can read the study")
    yield from facts(
        [
            ("agent", bold(answer.name)),
            ("reached by", answer.form),
            ("model", answer.model),
            ("family", answer.family),
            ("deadline", f"{answer.seconds:g} s"),
            ("variables", answer.key_env or ", ".join(answer.pass_env) or None),
            ("may read", ", ".join(answer.share) or None),
            ("isolation", None if answer.endpoint else isolation),
        ]
    )


def agents(answer: AgentList) -> Iterator[str]:
    rows = [(each.name, each.family, each.form) for each in answer.agents]
    yield from table(("agent", "family", "reached by"), rows)
    if answer.calls:
        yield ""
        yield from table(
            ("call", "at", "agent", "purpose", "outcome", "usage"),
            [
                (
                    each.call,
                    moment(each.at),
                    each.agent,
                    each.purpose,
                    each.outcome or "open",
                    spent(each.usage),
                )
                for each in answer.calls[:_MOST_CALLS]
            ],
            right=(0,),
        )
        yield dim(f"Calls in all: {len(answer.calls)}. {spent(answer.usage)}".strip())


def transcript(answer: Transcript) -> Iterator[str]:
    yield bold(f"Call {answer.call} to {answer.agent}: {answer.purpose}")
    yield answer.prompt
    yield bold(f"Reply ({answer.outcome or 'open'}) {spent(answer.usage)}".strip())
    yield from filter(None, (answer.reply, answer.error and bad(answer.error)))


RENDERERS = {"agent set": agent, "agent list": agents, "agent transcript": transcript}
