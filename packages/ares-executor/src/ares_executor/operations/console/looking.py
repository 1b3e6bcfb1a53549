"""Attempts, candidates, the paper and the past, as the console shows them."""

import msgspec

from ares_core.attempts.state import Snapshots
from ares_core.console import candidates, commands, history, views
from ares_core.console.differences import LARGEST_FILE_BYTES, tree_changes
from ares_core.console.searching import named_outputs, search_attempts
from ares_core.console.tracing import traces_of
from ares_core.inputs.fields import Invalid
from ares_core.paper.state import EVIDENCE, Builds
from ares_core.paper.views import Evidence
from ares_core.refusal import Refusal, listing
from ares_executor import catalog
from ares_executor.attempts.records import record_of
from ares_executor.gates.review import review_gate
from ares_executor.session import Session

_OUTPUT_TAIL_BYTES = 65_536


def search(session: Session, command: commands.SearchAttempts) -> views.Found:
    return search_attempts(session.state, command)


def standings(session: Session, command: commands.ListStandings) -> views.Standings:
    return session.state.view(candidates.standings_of)


def compare(session: Session, command: commands.CompareCandidates) -> views.SideBySide:
    return candidates.side_by_side(session.state, command)


def moment(session: Session, command: commands.ShowMoment) -> views.Moment:
    return history.moment_after(session.state, command.event, catalog.event_kinds())


def diff(session: Session, command: commands.DiffCandidate) -> views.CodeDifference:
    state = session.state
    commit, stored = candidates.commit_named(state, command.candidate), state[Snapshots].commits
    against, relation = (
        (candidates.commit_named(state, command.against), None)
        if command.against
        else candidates.parent_of(state, commit)
    )

    def tree(of: str | None) -> dict[str, str]:
        files = session.blobs.read_tree(stored[of].sha256) if of else ()
        return {file.path: file.sha256 for file in files}

    changes = tree_changes(tree(against), tree(commit), lambda _, blob: small_blob(session, blob))
    return views.CodeDifference(
        commit=commit,
        subject=stored[commit].subject,
        against=against,
        relation=relation,
        changes=tuple(changes),
    )


def small_blob(session: Session, digest: str) -> bytes | None:
    blobs = session.blobs
    is_shown = blobs.has(digest) and blobs.path(digest).stat().st_size <= LARGEST_FILE_BYTES
    return blobs.read(digest) if is_shown else None


def output(session: Session, command: commands.ShowOutput) -> views.OutputText:
    """Only a file that the attempt recorded is read, and only if it is unchanged."""
    from ares_executor.onsite import evidence
    from ares_executor.runtimes.pool import with_runtime

    record = record_of(session, command.id)
    outputs = named_outputs(record)
    if (file := outputs.get(command.name)) is None:
        known = f"It has: {listing(outputs)}." if outputs else "It has none."
        raise Invalid("name", f"must be an output of attempt {record.id}", known)
    found = with_runtime(
        session.root,
        record.executor,
        lambda site: site.machine.call(evidence.log_tail, file.path, _OUTPUT_TAIL_BYTES, True),
    )
    if found is None or found["sha256"] != file.sha256:
        raise Refusal(
            "output_changed",
            f"{file.path} {'is not the file that was recorded' if found else 'is gone'}.",
            "Restore it, or run the attempt again.",
        )
    return views.OutputText(
        id=record.id,
        name=command.name,
        bytes=file.bytes,
        sha256=file.sha256,
        text=None if "\0" in found["text"] else found["text"],
        tail_bytes=found["tailBytes"],
    )


def trace(session: Session, command: commands.TracePaper) -> views.PaperTrace:
    state = session.state
    if (build := state[Builds].latest) is None:
        raise Refusal(
            "no_build",
            "The paper has not been built.",
            "Start one with `ares paper draft`, then run `ares paper build`.",
        )

    def content(name: str) -> str | None:
        is_wanted = command.content and name in build.files
        return session.blobs.read(build.files[name]).decode() if is_wanted else None

    evidence = msgspec.json.decode(session.blobs.read(build.files[EVIDENCE]), type=Evidence)
    return views.PaperTrace(
        manuscript=build.manuscript,
        evidence_sha256=build.evidence_sha256,
        current=review_gate(session).build(state) is not None,
        traces=tuple(traces_of(state, evidence, command)),
        html=content("manuscript.html"),
        text=content("manuscript.md") or content("manuscript.tex"),
    )
