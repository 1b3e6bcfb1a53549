"""Studies in agent-research's format, written without any of ares's code."""

import hashlib
import json

import pytest

from support.lab import EVALUATOR, Lab, answering, protocol_value

IMAGE = f"busybox@sha256:{'a' * 64}"
AT = "2026-11-05T09:30:00.120Z"
LATER = "2026-11-05T09:30:02.120Z"
PERSON, AGENT = {"kind": "person"}, {"kind": "agent", "id": "claude"}


def sha(content):
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def compact(value, **options):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, **options)


class OldStudy:
    def __init__(self, folder, mode):
        self.root, self.lab = folder / "old", Lab(folder, mode="survey")
        self.info = {"id": "0b5e7c1a-3f64-4d0e-9a57-1c2d3e4f5a6b", "mode": mode}
        self.info["autonomy"] = "gates"
        self.write("study.json", {"v": 1, **self.info, "question": "Old?", "createdAt": AT})
        self.log("study.init", self.info)

    def write(self, name, value):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(value if isinstance(value, str) else json.dumps(value, indent=2) + "\n")
        return self.sha(name)

    def sha(self, name):
        return sha((self.root / name).read_bytes()) if (self.root / name).exists() else None

    def log(self, kind, data, actor=PERSON):
        line = {"v": 1, "at": AT, "actor": actor, "type": kind, "data": data}
        with (self.root / "ledger.jsonl").open("a") as file:
            file.write(compact(line) + "\n")

    def design_binding(self):
        names = ("evaluator/evaluate.sh", "task.md")
        task = sha(compact([[name, self.sha(f"task/{name}")] for name in names]))
        others = filter(None, map(self.sha, ("design/selection.json", "design/final.json")))
        return sha(compact([self.sha("design/protocol.json"), task, *others]))

    def designed(self):
        self.baseline = self.lab.commit(answering("ARES_SEED"))
        self.winner = self.lab.commit(answering("ARES_SEED + 5"))
        self.write("task/task.md", "Write a large number.\n")
        self.write("task/evaluator/evaluate.sh", EVALUATOR)
        self.protocol = protocol_value()
        for stage in ("candidate", "evaluator"):
            self.protocol[stage] = {"image": IMAGE, **self.protocol[stage]}
        unbudgeted = {key: value for key, value in self.protocol.items() if key != "budget"}
        self.protocol_hash = sha(compact(unbudgeted, sort_keys=True))
        self.log("protocol.set", {"sha256": self.write("design/protocol.json", self.protocol)})
        self.executor = {"v": 1, "kind": "ssh", "host": "gpu", "workdir": "/private/ares"}
        self.write("executor.json", self.executor)
        self.log("executor.set", {"kind": "ssh", "host": "gpu"})
        seeds = self.write("design/final.json", {"v": 1, "seeds": [9, 10]})
        self.log("final.seeds.set", {"sha256": seeds, "seeds": [9, 10]})
        self.early = self.attempt(self.winner, 3, 900)
        rule = {"v": 1, "run": "investigate", "metric": "score"}
        rule |= {"baseline": {"commit": self.baseline}, "minSeeds": 1, "minDelta": 0.5}
        self.log("selection.set", {"sha256": self.write("design/selection.json", rule)})
        self.log("gate.approve", {"gate": "design", "binding": self.design_binding()}, AGENT)
        return self

    def attempt(self, commit, seed, score, run="investigate", status="succeeded", **more):
        tree = self.lab.git("rev-parse", f"{commit}^{{tree}}")
        id = sha(f"{self.protocol_hash}|{commit}|{tree}|{seed}|{run}|")[:16]
        log = {"path": "logs/x.log", "sha256": sha(""), "bytes": 0, "truncated": False}
        output = {"path": f"/private/ares/{id}/output/answer", "sha256": sha("1"), "bytes": 1}
        stage = {"user": "1000:1000", "startedAt": AT, "containerId": "c" * 64, "endedAt": LATER}
        stage["evidence"] = {"logs": {"stdout": log, "stderr": log}, "outputs": [output]}
        stages = ["candidate", "evaluator"][: 1 + (status == "succeeded")]
        record = {
            "v": 1,
            "id": id,
            "studyId": self.info["id"],
            "run": run,
            "commit": commit,
            "protocolHash": self.protocol_hash,
            "sealBinding": self.design_binding(),
            "treeId": tree,
            "seed": seed,
            "label": "baseline",
            "executor": self.executor,
            "protocol": self.protocol,
            "paths": {"output": f"/private/ares/{id}/output"},
            "status": status,
            "stage": stages[-1],
            "startedAt": AT,
            "endedAt": LATER,
            "stages": dict.fromkeys(stages, stage | {"exitCode": int(status == "failed")}),
            "metrics": [{"name": "score", "value": score}] * (status == "succeeded"),
        }
        self.write(f"runs/{run}/attempts/{id}.json", record | more)
        self.log("attempt.started", {"id": id, "run": run, "seed": seed, "commit": commit}, AGENT)
        self.log(f"attempt.{status}", {"id": id, "run": run, "status": status})
        return id

    def pairs(self, role, ours, theirs, gains, **options):
        return [
            {
                "seed": seed,
                "attempt": self.attempt(ours, seed, seed + gain, **options),
                f"{role}Attempt": self.attempt(theirs, seed, seed, **options),
                "value": seed + gain,
                f"{role}Value": seed,
            }
            for seed, gain in gains.items()
        ]

    def close(self, kind, path, result, **data):
        self.log(kind, {"sha256": self.write(path, {"v": 1, **result}), **data})

    def investigated(self):
        pairs = self.pairs("baseline", self.winner, self.baseline, {1: 5, 2: 5})
        self.failed = self.attempt(self.winner, 4, None, status="failed", reason="candidate-exit")
        idea = {"id": "wide", "title": "Wider", "hypothesis": "It helps", "commit": self.winner}
        self.log("idea.added", {"idea": idea}, AGENT)
        result = {"candidates": [{"pairs": pairs}], "winner": {"commit": self.winner}}
        path = "runs/investigate/investigate.json"
        self.close("investigate.closed", path, result, run="investigate", winner=self.winner)
        return self

    def concluded(self):
        """The gains, 1 and 9, clear the margin, though no t-test would pass them."""
        plain = self.lab.commit(answering("ARES_SEED - 2"))
        self.log("ablation.added", {"ablation": {"id": "plain", "commit": plain, "removes": "all"}})
        pairs = self.pairs("reference", plain, self.winner, {1: -2}, run="ablate")
        rows = [{"id": "plain", "paired": {"pairs": pairs}}]
        self.close("ablate.closed", "runs/ablate/ablate.json", {"ablations": rows})
        closed = map(self.sha, ("runs/investigate/investigate.json", "runs/ablate/ablate.json"))
        binding = sha(compact([*closed, self.design_binding()]))
        self.log("gate.approve", {"gate": "final", "binding": binding})
        final = {"run": "final", "finalWinner": self.winner, "finalBinding": binding}
        pairs = self.pairs("reference", self.winner, self.baseline, {9: 1, 10: 9}, **final)
        result = {"status": "qualified", "winner": self.winner, "pairs": pairs}
        self.close("final.closed", "runs/final/final.json", result, status="qualified")
        return self

    def surveyed(self):
        scope = {"question": "What?", "subquestions": [], "include": [], "exclude": []}
        scope = self.write("scope.json", scope | {"maxCandidates": 500})
        self.log("scope.set", {"sha256": scope})
        self.log("gate.approve", {"gate": "scope", "binding": scope})
        id = "title:e3a614479456"
        paper = {"title": "A Study of Things", "authors": [], "year": 2024, "id": id}
        paper |= {"sources": ["s2"], "addedAt": AT, "status": "included", "decidedBy": AGENT}
        self.write("literature/candidates.json", [paper])
        self.log("gate.reject", {"gate": "screen", "binding": sha(id), "reason": "Too few"})
        return self


@pytest.fixture
def experiment(tmp_path):
    return OldStudy(tmp_path, "experiment").designed().investigated()


@pytest.fixture
def survey(tmp_path):
    return OldStudy(tmp_path, "survey").surveyed()
