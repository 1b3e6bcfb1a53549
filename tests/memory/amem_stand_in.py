"""A stand-in for amem. It logs each call in $AMEM_HOME, and answers as script.json there says."""

import hashlib
import json
import os
import sys
from pathlib import Path

home = Path(os.environ["AMEM_HOME"])
script = json.loads((home / "script.json").read_text())
call = {
    "argv": sys.argv[1:],
    "stdin": sys.stdin.read(),
    "cwd": os.getcwd(),
    "env": dict(os.environ),
}
with (home / "calls.jsonl").open("a") as log:
    print(json.dumps(call), file=log)

if len((home / "calls.jsonl").read_text().splitlines()) == script.get("failAt"):
    print("a private detail")
    sys.exit("another private detail")
added = {"id": hashlib.md5(call["stdin"].encode()).hexdigest()}
print(json.dumps(script.get(sys.argv[1], added)))
