import pytest

from support.images import busybox_image
from support.lab import EVALUATOR, Lab
from support.programs import need_sandbox


def docker_pair(request):
    return {"runtime": "docker"}, busybox_image()


def process_pair(request):
    need_sandbox()
    return {"runtime": "process"}, None


def unsandboxed_pair(request):
    return {"runtime": "process", "isolation": "none"}, None


SANDBOXED = {"local-docker": docker_pair, "local-process": process_pair}
PAIRS = SANDBOXED | {"local-unsandboxed": unsandboxed_pair}


def lab_maker(request, folder):
    executor, image = PAIRS[request.param](request)

    def make(evaluator=EVALUATOR, candidate=(), **protocol):
        pinned = {"image": image} if image else {}
        protocol["candidate"] = pinned | {"command": ["sh", "candidate.sh"]} | dict(candidate)
        protocol["evaluator"] = pinned | {"command": ["sh", "evaluate.sh"]}
        lab = Lab(folder).designed(evaluator, approve=False, executor=executor)
        lab.set_protocol(**protocol)
        lab.approve()
        return lab

    return make


@pytest.fixture(params=PAIRS)
def any_lab(request, tmp_path):
    """Makes a study on each machine and runtime pair."""
    return lab_maker(request, tmp_path)


@pytest.fixture(params=SANDBOXED)
def sandboxed_lab(request, tmp_path):
    return lab_maker(request, tmp_path)
