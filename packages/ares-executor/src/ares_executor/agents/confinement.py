"""The sandbox of an agent that is a program.

Unlike a stage it has the network. Of the files it sees an allow-list: the system's programs, its
own installation, what was shared with it, its working folder and an empty home.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ares_core.inputs.fields import Invalid
from ares_core.refusal import Refusal
from ares_executor.onsite.sandbox import visible_folders, with_base_installs

NO_SANDBOX = "Install bubblewrap, or define the agent with `--isolation none`."
_SETTINGS = (
    "alternatives", "ca-certificates", "gai.conf", "group", "hosts", "ld.so.cache", "localtime",
    "nsswitch.conf", "os-release", "passwd", "pki/ca-trust", "pki/tls/certs", "resolv.conf",
    "ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf",
)  # fmt: skip


class Bounds(NamedTuple):
    """What an agent is kept away from."""

    secret: tuple[Path, ...]
    """Nothing in these may be shown."""
    private: tuple[Path, ...]
    """These are hidden, but a file or an installation inside may be shown."""


def confined(
    program: str, share: Sequence[str], bounds: Bounds, scratch: Path, folder: Path
) -> list[str]:
    """The words to put before a command. It may write in `scratch` and `folder`."""
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        raise Refusal("no_sandbox", "bubblewrap (`bwrap`) is not installed.", NO_SANDBOX)
    own = [Path(each) for each in (*with_base_installs([*installation_of(program)]), *share)]
    _require_harmless(own, bounds)
    system = [*map(Path, visible_folders([])), *(Path("/etc", name) for name in _SETTINGS)]
    shown = {path for path in (*system, *own) if path.exists()}
    masks = {
        path / hidden.relative_to(path.resolve())
        for path in shown
        for hidden in (*bounds.secret, *bounds.private)
        if hidden.exists() and path.resolve() in hidden.parents
    }
    words = [bwrap, "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    words += ["--unshare-ipc", "--unshare-pid", "--unshare-uts", "--unshare-cgroup-try"]
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    # Outer folders first, so that an installation inside a hidden folder is shown over its mask.
    for path in sorted(shown | masks):
        if path not in masks:
            if not (path.is_symlink() and _lies_in(path, shown, masks)):
                words += ["--ro-bind", str(path), str(path)]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
        else:
            words += ["--ro-bind", os.devnull, str(path)]
    for path in (scratch, folder):
        words += ["--bind", str(path), str(path)]
    return [*words, "--chdir", str(folder), "--"]


def _lies_in(path: Path, shown: set[Path], masks: set[Path]) -> bool:
    """Whether a folder that is shown already brings `path` along."""
    nearest = next((parent for parent in path.parents if parent in shown | masks), None)
    return nearest is not None and nearest not in masks


def located(program: str) -> str | None:
    """Its path. A shim of pyenv or the like needs its manager, which says what it stands for."""
    found = shutil.which(program)
    if found is None or (shim := Path(found)).parent.name != "shims":
        return found
    root = shim.parent.parent
    manager = shutil.which(root.name.lstrip("."), path=f"{root}/bin:{os.environ.get('PATH', '')}")
    if manager is None:
        return found
    asked = subprocess.run([manager, "which", shim.name], capture_output=True, text=True)
    return asked.stdout.strip() if asked.returncode == 0 else found


def installation_of(program: str) -> Iterator[str]:
    """What a program needs of its surroundings, such as its virtualenv."""
    found = located(program)
    if found is None:
        return
    too_wide = (Path.home(), Path.home() / ".local")
    for path in dict.fromkeys([Path(found).absolute(), Path(found).resolve()]):
        prefix = path.parent.parent
        if "node_modules" in path.parts:
            yield str(Path(*path.parts[: path.parts.index("node_modules") + 1]))
            yield from installation_of("node") if path.name != "node" else ()
        elif path.is_relative_to("/usr") or prefix == Path("/"):
            continue
        elif path.parent.name == "bin" and _is_prefix(prefix) and prefix not in too_wide:
            yield str(prefix)
        else:
            yield str(path)


def _is_prefix(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta", "lib/python3*", "lib/node_modules")
    return any(any(folder.glob(mark)) for mark in marks)


def _require_harmless(shown: Sequence[Path], bounds: Bounds) -> None:
    for path in shown:
        real = path.resolve()
        if real in bounds.private or any(map(real.is_relative_to, bounds.secret)):
            raise Invalid(
                "share",
                f"would show the agent {path}, which it must not see",
                "Keep an agent's files outside the study's record, the workdir and the data, and "
                "share less than a whole repository or home folder.",
            )
