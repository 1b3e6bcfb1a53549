"""The first thing that runs over SSH. It arrives as text, so it imports none of its siblings.

It asks for this folder unless the machine has it, and hands over to `serving`. Any Python 3 can
read it, so that an old one is told to be too old.
"""

import json
import os
import sys
import tempfile

MARK = "ares-onsite:"


def say(word: str) -> None:
    # The user's shell may have printed something first, perhaps without ending its line.
    print("\n" + MARK + word, flush=True)


def load() -> None:
    if sys.version_info[:2] < (3, 8):  # noqa: UP036
        sys.exit("its python3 is " + sys.version.split()[0] + ", and 3.8 or newer is needed")
    cache = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ares")
    folder = os.path.join(cache, json.loads(sys.stdin.buffer.readline()))
    if not os.path.exists(os.path.join(folder, "onsite", "serving.py")):
        say("send")
        os.makedirs(os.path.join(folder, "onsite"), mode=0o700, exist_ok=True)
        sources = json.loads(sys.stdin.buffer.readline())
        for name in sorted(sources, key=lambda name: name == "serving.py"):
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                draft.write(sources[name].encode())
            os.replace(draft.name, os.path.join(folder, "onsite", name))
    sys.path.append(folder)
    __import__("onsite.serving").serving.serve(lambda: say("ready"))


if __name__ == "__main__":
    load()
