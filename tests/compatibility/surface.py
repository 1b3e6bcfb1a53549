"""What agent-research 0.1 offers. These are facts about that tool: no change to ares changes them.

A row is `names | takes | answers`, and goes on over indented lines.

    takes     `[x]` is optional, `x=a,b` has those choices, `x...` repeats, `--x!` has no value
    answers   the top-level keys: `k?` may be absent, `[]` makes it a list of such, `@x` is a shape
"""

import re
from typing import NamedTuple

SHAPES = {
    "@gate": "gate state current? decided?",
    "@attempt": """v id studyId run protocolHash sealBinding commit treeId seed label retryOf?
        executor protocol paths status stage startedAt stages metrics outputs sealing
        snapshotSha256? reason? error? endedAt? finalBinding? finalWinner?""",
    "@idea": "id title hypothesis parent? commits state decisions",
    "@investigation": """v run ruleSha256 protocolHash inputsSha256 metric baseline candidates
        totals excluded winner reason?""",
    "@ablation": """v run investigateSha256 protocolHash metric inputsSha256 reference ablations
        totals excluded""",
    "@plan": "definition revision state nodes uncertain",
    "@skill": "name summary steps evidence skillProposal state sha256 actor at decision?",
    "@registry": "v studies",
}

_COMMANDS = """
init | dir --question [--mode=survey,experiment] [--autonomy=auto,gates] | created study
status | dir | study question mode autonomy scope gates literature bib events
gate list | dir | [] @gate
gate approve | dir gate [--reason] | @gate
gate reject | dir gate --reason | @gate
scope | dir --file | scope sha256 changed gate
lit search | dir query [--source=openalex,s2,arxiv,all] [--limit] [--year-from]
    | query sources added merged dropped linked candidates
lit list | dir [--status=new,included,excluded] [--limit] | total candidates
lit screen | dir id... [--include!] [--exclude!] [--reason] | decision ids gate
lit card | dir id --file | id path
lit verify | dir [id...]
    | checked verified notFound unknown mismatched noIdentifier remaining final results
lit bib | dir | path entries sha256 newKeys notInBib
cite check | dir draft | draft ok citations keys unknown notVerified
watch set | dir --file | config changed
watch run | dir | configSha256 queries added addedIds addedIdsTotal ok cause?
watch show | dir | config runs newCandidates
protocol | dir --file | protocol protocolHash gate
selection | dir --file | selection sha256 changed gate
final seeds | dir --file | final sha256 changed gate
executor set | dir --kind=local,ssh [--host] --workdir | v kind host? workdir
executor check | dir | executor serverVersion user images pull
attempt run | dir --repo --commit [--seed] [--run] [--label] [--retry] [--detach!] | @attempt
attempt list | dir [--run] [--status=running,succeeded,failed,cancelled,unknown] [--limit]
    [--offset] | attempts totals total offset limit remaining
attempt show | dir id | @attempt
attempt cancel | dir id [--reason] | @attempt
attempt reconcile | dir | [] @attempt
attempt logs | dir id [--stage=candidate,evaluator] [--stream=stdout,stderr] [--tail] | id logs
idea add | dir --file | @idea
idea decide | dir id decision=refine,pivot --reason [--attempts] [--commit] [--cause]
    [--retry-when] | @idea
investigate show, investigate close | dir | @investigation
ablate add | dir --file | id commit removes
ablate show, ablate close | dir | @ablation
final close | dir | v status reason? winner baseline seeds pairs mean baselineMean delta decisive
    attempts investigateSha256 ablateSha256? sealBinding inputsSha256
posthoc show | dir | label attempts
plan set | dir --file | definition state
plan control | dir action=pause,resume,retry,cancel,skip [node] --command-id --expected-revision
    | commandId revision action node? status? state
plan show | dir | @plan controller
run | dir [--parallel] | @plan
paper check | dir | ok manuscriptSha256 rendered placeholders findings literals codeNumbers
    codeNumberCount citations
paper build | dir | manuscriptSha256 evidenceSha256 changed
review add | dir --file | id v reviewer buildSha256 checklist findings
review resolve | dir target --reason | reviewId findingId reason actor
review show | dir | ready buildSha256 manuscriptSha256? check reviews families openBlocking
    checklists claims unmet
lessons | dir [--for] [--half-life] [--limit] | lessons brief?
archive | dir [--confirm] | fingerprint notes written? remaining?
skill propose | dir --file | @skill
skill decide | dir name decision=accept,reject,withdraw --reason [--pr] | @skill
skill list | dir | [] @skill
console add, console remove | dir | @registry
console list | | @registry
setup | target=claude,codex,kimi,pi,qwen,jcode,agy,all,console [--apply!] [--undo!] [--root]
    | mode applied root entry console? actions notes
manifest | | v name version commands formats ledgerEvents mcp
playbook | | playbook
mcp | |
"""

# The last column holds the hints: Read-only, Idempotent, Open world.
_TOOLS = """
manifest, playbook, console_list | | R I
status, watch_show, skill_list, plan_show, investigate_show, ablate_show, posthoc_show,
    review_show, paper_check | study | R I
investigate_close, ablate_close, final_close, lit_bib, paper_build | study |
watch_run, executor_check, attempt_reconcile | study | O
console_add, console_remove | study | I
watch_set | study watch | I
scope_set | study scope |
protocol_set | study protocol |
selection_set | study selection |
final_seeds | study final |
plan_set | study plan |
idea_add | study idea |
ablate_add | study ablation |
review_add | study review |
skill_propose | study proposal |
setup | target [mode=dry-run,apply,undo] [root] [cwd] |
gate | study action=list,approve,reject [gate] [reason] |
lit_search | study query [source] [limit] [yearFrom] | O
lit_list | study [status] [limit] | R I
cite_check | study draft | R I
lit_screen | study ids... decision=include,exclude [reason] |
lit_card | study id card |
lit_verify | study [ids...] | O
executor_set | study kind [host] workdir |
attempt_run | study repo commit [seed] [run] [label] [retry] | O
attempt_list | study [run] [status] [limit] [offset] | R I
attempt_show | study id | R I
attempt_cancel | study id [reason] | O
attempt_logs | study id [stage] [stream] [tailBytes] | R I O
idea_decide | study id decision reason [cause] [retryWhen] [attempts...] [commit] |
plan_control | study action [node] commandId expectedRevision | O
review_resolve | study target reason |
skill_decide | study name decision reason [pr] |
lessons | study [for] [halfLife] [limit] | R I O
archive | study [confirm] | O
"""


class Input(NamedTuple):
    name: str
    optional: bool
    repeats: bool
    is_flag: bool
    choices: set[str]


def _input(word):
    name, _, choices = word.strip("[].!").partition("=")
    return Input(name, word[0] == "[", "..." in word, "!" in word, set(choices.split(",")) - {""})


def _rows(table):
    for row in re.sub(r"\n +", " ", table).strip().splitlines():
        names, takes, last = row.split("|")
        words = [word for each in last.split() for word in SHAPES.get(each, each).split()]
        for name in names.split(","):
            yield name.strip(), ([_input(word) for word in takes.split()], words)


COMMANDS = dict(_rows(_COMMANDS))
TOOLS = {f"ares_{name}": row for name, row in _rows(_TOOLS)}
