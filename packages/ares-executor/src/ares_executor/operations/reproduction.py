from pathlib import Path

import attrs

from ares_core.inputs.fields import Invalid
from ares_core.reproduction.commands import Reproduce
from ares_core.reproduction.views import Reproduction
from ares_executor.reproduction.attempts import reproduce_attempts
from ares_executor.reproduction.project import reproduce_project
from ares_executor.session import Caller
from ares_executor.study import Study, is_study


def reproduce(caller: Caller, command: Reproduce) -> Reproduction:
    if command.manifest:
        return reproduce_project(caller, command.manifest, command)
    if (word := command.study) and word.is_file():
        raise Invalid("study", f"{word} is a file", "Give a manifest as `--manifest FILE`.")
    if word and not command.target and len(word.parts) == 1 and not is_study(word):
        # Inside a study its folder may be left out, and a lone word is then the target.
        command = attrs.evolve(command, study=None, target=str(word))
    actor = caller.actor
    study = Study.open(command.study, actor) if command.study else Study.around(Path.cwd(), actor)
    with study.session(caller.listener) as session:
        return reproduce_attempts(session, command)
