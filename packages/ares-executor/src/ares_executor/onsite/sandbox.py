"""The command line that confines a stage of the process runtime.

A sandbox shows an allow-list: system programs, the declared environment and the stage's mounts.
"""

from __future__ import annotations

import glob
import os
import shutil
import subprocess
from typing import Any

from .errors import OnsiteError
from .files import holds
from .host import can_lend_read_access, find_program, identity_files, stage_user

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
_SETTINGS = (
    "alternatives", "fonts", "java*", "ld.so.*", "localtime",
    "os-release", "python3*", "R", "ssl/certs", "ssl/openssl.cnf",
)  # fmt: skip
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_NO_SANDBOX = "Install bubblewrap, use Docker, or accept `ares executor set --isolation none`."


def visible_folders(environment: list[str]) -> list[str]:
    """What every stage without an image may read."""
    return [*_SYSTEM, *with_base_installs(environment)]


def with_base_installs(folders: list[str]) -> list[str]:
    """The declared folders, and the Python that each virtualenv among them was made from."""
    found = list(folders)
    for folder in folders:
        if os.path.exists(os.path.join(folder, "pyvenv.cfg")):
            program = os.path.join(folder, "bin", "python")
            while os.path.islink(program):
                program = os.path.normpath(
                    os.path.join(os.path.dirname(program), os.readlink(program))
                )
                prefix = os.path.dirname(os.path.dirname(program))
                is_install = glob.glob(
                    os.path.join(glob.escape(prefix), "lib", "python3*", "os.py")
                )
                found += _parts_to_show(prefix, program) if is_install else [program]
    # What a shown folder already holds needs no mount, and a link there cannot take one.
    shown = tuple(f"{folder}/" for folder in (*_SYSTEM, *found))
    extra = [
        each
        for each in found[len(folders) :]
        if not each.startswith(shown) and each not in ("/", *_SYSTEM)
    ]
    return list(dict.fromkeys(folders + extra))


def _parts_to_show(prefix: str, program: str) -> list[str]:
    """A Python that was built with `--prefix=$HOME` or `~/.local` lies among the user's secrets."""
    is_shared = any(holds(prefix, os.path.expanduser(each)) for each in ("~", "~/.local"))
    if prefix == "/" or not is_shared:
        return [prefix]
    return [program, os.path.join(prefix, "lib")]


def variables(spec: dict[str, Any], scratch: str) -> dict[str, str]:
    """A stage inherits nothing from the user's environment."""
    sandboxed = spec["sandboxed"]
    programs = [os.path.join(folder, "bin") for folder in spec["environment"]]
    home = "/tmp" if sandboxed else scratch
    return {
        "PATH": ":".join([*programs, *_SYSTEM_PATH]),
        "HOME": home,
        "TMPDIR": home,
        "USER": "ares",
        "LANG": "C.UTF-8",
        "CUDA_VISIBLE_DEVICES": ",".join(spec["gpus"]),
        **spec["env"],
        **{each["variable"]: each["target" if sandboxed else "source"] for each in spec["mounts"]},
    }


def command(spec: dict[str, Any], scratch: str, status_fd: int | None = None) -> list[str]:
    # The variables are set last, so that LD_PRELOAD never reaches a privileged program.
    assignments = [f"{name}={value}" for name, value in variables(spec, scratch).items()]
    confinement = _bubblewrap(spec, scratch, status_fd) if spec["sandboxed"] else []
    return [
        *confinement,
        *_without_root(spec["sandboxed"]),
        "/usr/bin/env",
        "-i",
        *assignments,
        *spec["argv"],
    ]


def _bubblewrap(spec: dict[str, Any], scratch: str, status_fd: int | None) -> list[str]:
    bwrap = find_program("bwrap", spec["environment"])
    if bwrap is None:
        raise OnsiteError("bubblewrap (`bwrap`) is not installed.", _NO_SANDBOX)
    words = [bwrap, "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    words += ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-cgroup-try"]
    words += ["--unshare-uts", "--hostname", "ares"]
    if os.geteuid() == 0:
        # A user namespace would only rename root. These two let the stage truly stop being it.
        words += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    else:
        words += ["--unshare-user", "--gid", str(stage_user()[1])]
    if status_fd is not None:
        words += ["--json-status-fd", str(status_fd)]
    words += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"]
    words += ["--bind", scratch, "/tmp"] if spec["mounts"] else ["--tmpfs", "/tmp"]
    for device in glob.glob("/dev/nvidia*") if spec["gpus"] else ():
        words += ["--dev-bind", device, device]

    settings = [path for pattern in _SETTINGS for path in glob.glob(f"/etc/{pattern}")]
    hardware = "/sys" if spec["gpus"] else "/sys/devices/system"
    shown = [path for path in (*_SYSTEM, *settings, hardware) if os.path.exists(path)]
    shown += with_base_installs(spec["environment"])
    hidden = [os.path.realpath(path) for path in (*spec["hidden"], os.path.expanduser("~"))]
    masks = [
        os.path.join(path, os.path.relpath(secret, os.path.realpath(path)))
        for path in shown
        for secret in hidden
        if os.path.isdir(secret) and secret.startswith(os.path.realpath(path) + "/")
    ]
    # Outer folders first, so that an environment inside a hidden folder is shown over its mask.
    for path in sorted({*shown, *masks}):
        words += ["--dir", os.path.dirname(path)]
        words += ["--ro-bind", path, path] if path in shown else ["--tmpfs", path]
    for source, target in identity_files(spec["workdir"]) if spec["mounts"] else ():
        words += ["--ro-bind", source, target]
    for mount in spec["mounts"]:
        words += ["--dir", os.path.dirname(mount["target"])]
        words += ["--ro-bind" if mount["readOnly"] else "--bind", mount["source"], mount["target"]]
    start = spec["mounts"][0]["target"] if spec["mounts"] else "/"
    return [*words, "--remount-ro", "/", "--chdir", start, "--"]


def _without_root(sandboxed: bool) -> list[str]:
    if os.geteuid() != 0:
        return []
    setpriv = shutil.which("setpriv", path=":".join(_SYSTEM_PATH))
    if setpriv is None:
        raise OnsiteError(
            "Stages never run as root, and `setpriv` is not installed to drop its rights.",
            "Install util-linux, or run ares as an ordinary user.",
        )
    uid, gid = stage_user()
    words = [setpriv, f"--reuid={uid}", f"--regid={gid}", "--clear-groups", "--no-new-privs"]
    if not sandboxed and can_lend_read_access():
        # With no mounts to bring them in, the stage's files may lie in root's closed home folder.
        return [*words, "--inh-caps=-all,+dac_read_search", "--ambient-caps=+dac_read_search", "--"]
    return [*words, "--inh-caps=-all", "--"]


def probe(spec: dict[str, Any], workdir: str, programs: list[str]) -> str:
    """Start a shell as a stage would start, look for `programs`, and name the sandbox."""
    for folder in spec["environment"]:
        if not os.path.isdir(folder):
            raise OnsiteError(f"`environment` {folder} is not a folder.", "Check the path.")
        if any(holds(folder, secret) for secret in (os.path.expanduser("~"), *spec["hidden"])):
            raise OnsiteError(
                f"`environment` {folder} holds the study, the workdir or your home folder.",
                "Name a folder that holds only programs, such as a virtualenv.",
            )
    script = (
        'cd "$1" || exit 3; shift; for each; do command -v "$each" >/dev/null || echo "$each"; done'
    )
    start = "/" if spec["sandboxed"] else workdir
    trial = {
        **spec,
        "mounts": [],
        "env": {},
        "gpus": [],
        "argv": ["/bin/sh", "-c", script, "sh", start, *programs],
    }
    done = subprocess.run(
        command(trial, workdir),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env={},
        cwd="/",
    )
    if done.returncode == 3:
        raise OnsiteError(
            f"Stages run as the user nobody, who cannot reach `workdir` {workdir}.",
            "Leave out `--workdir`, or choose one outside root's home folder.",
        )
    if done.returncode:
        raise OnsiteError(f"A trial stage did not start: {done.stderr.strip()}.", _NO_SANDBOX)
    if done.stdout:
        program = done.stdout.splitlines()[0]
        raise OnsiteError(
            f"The protocol runs `{program}`, which a stage cannot find.",
            "No shell reads `command`, so make each word an item of its list."
            if " " in program
            else "Name the folder that has it in its bin/: "
            "`ares executor set --runtime process --environment FOLDER`.",
        )
    return "bubblewrap" if spec["sandboxed"] else "no sandbox"
