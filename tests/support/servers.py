"""sshd and a one-node Slurm, started on loopback with their own keys, ports and state."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.lab import eventually
from support.programs import need

ACCOUNT = "ares-test"
APPTAINER = Path(os.environ.get("ARES_TEST_APPTAINER", "/opt/ares-test/apptainer"))
_INSTALL = "run .ci/install-executors, and the tests, as root"


def need_server(*programs):
    path = f"{os.environ['PATH']}:/usr/sbin"
    found = [shutil.which(program, path=path) for program in programs]
    has_account = any(user.pw_name == ACCOUNT for user in pwd.getpwall())
    need(all(found) and has_account and os.geteuid() == 0, f"for {programs[0]}, {_INSTALL}")
    return found


def need_apptainer():
    need((APPTAINER / "bin/apptainer").exists(), f"for Apptainer, {_INSTALL}")


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def open_folder():
    """pytest's own temporary folders are closed to other accounts."""
    with tempfile.TemporaryDirectory(prefix="ares-test-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Sshd:
    """Lets the test's key in as `ACCOUNT`, or as root, with a home folder of the test's own."""

    def __init__(self, folder, slurm_config=None):
        self.folder, (self.port,) = folder, free_ports(1)
        self.log, self.key = folder / "log", folder / "key"
        self.host_key = new_key(folder / "host_key")
        new_key(self.key)
        self.home = self.new_folder()
        settings = f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {folder}/host_key
            AuthorizedKeysFile {self.key}.pub
            PidFile none
            StrictModes no
            UsePAM no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PermitUserRC no
            AllowUsers {ACCOUNT} root
            AcceptEnv *
            Subsystem sftp internal-sftp
            SetEnv HOME={self.home} SLURM_CONF={slurm_config}
            Match User root
                SetEnv HOME={folder}
        """
        (folder / "config").write_text(settings)
        self._running = contextlib.ExitStack()

    def start(self):
        (sshd,) = need_server("sshd")
        os.makedirs("/run/sshd", exist_ok=True)
        command = (sshd, "-D", "-f", self.folder / "config", "-E", self.log)
        self.pid = self._running.enter_context(running(*command)).pid
        eventually(lambda: is_listening(self.port))

    def stop(self):
        self._running.close()

    def new_folder(self):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        shutil.chown(folder, ACCOUNT, ACCOUNT)
        return folder

    def introduce(self, user=ACCOUNT, more=""):
        """Make it the alias `box` in the test's own home folder."""
        ssh = Path.home() / ".ssh"
        ssh.mkdir(exist_ok=True)
        (ssh / "known_hosts").write_text(f"[127.0.0.1]:{self.port} {self.host_key}")
        login = f"HostName 127.0.0.1\nPort {self.port}\nUser {user}\nIdentityFile {self.key}\n"
        (ssh / "config").write_text(f"{more}\nHost box jump\n{login}")
        return {"kind": "ssh", "host": "box"}

    def logins(self):
        return self.log.read_text().count("Accepted publickey")


@contextlib.contextmanager
def started_sshd(slurm_config=None):
    need_server("sshd", "ssh-keygen")
    with open_folder() as folder:
        server = Sshd(folder, slurm_config)
        server.start()
        try:
            yield server
        finally:
            server.stop()


class Slurm:
    """One node without accounting. A job in `urgent` pre-empts those in `main`."""

    def __init__(self, folder):
        self.config = folder / "slurm.conf"
        controller, node = free_ports(2)
        self.config.write_text(f"""
            ClusterName=test
            SlurmctldHost={socket.gethostname().partition(".")[0]}(127.0.0.1)
            SlurmctldPort={controller}
            SlurmdPort={node}
            CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
            SlurmUser=root
            AuthInfo=socket={folder}/munge.socket,cred_expire=5
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            SlurmctldLogFile={folder}/slurmctld.log
            SlurmdLogFile={folder}/slurmd.log
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_Core_Memory
            SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
            SlurmdParameters=config_overrides
            PreemptType=preempt/partition_prio
            PreemptMode=CANCEL
            ReturnToService=2
            NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=4096
            PartitionName=main Nodes=node Default=YES MaxTime=60 PriorityTier=1
            PartitionName=urgent Nodes=node PriorityTier=2
        """)

    def __call__(self, *command):
        variables = os.environ | {"SLURM_CONF": str(self.config)}
        return subprocess.run(command, capture_output=True, text=True, env=variables).stdout.strip()

    def jobs(self, states="pending,running,completing"):
        return self("squeue", "--noheader", f"--states={states}", "--format=%i").split()


@contextlib.contextmanager
def started_slurm():
    slurmctld, slurmd, munged = need_server("slurmctld", "slurmd", "munged")
    with open_folder() as folder, contextlib.ExitStack() as stack:
        slurm = Slurm(folder)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        quiet = {"stderr": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        stack.enter_context(
            running(munged, "-F", f"--socket={folder}/munge.socket", *files, **quiet)
        )
        eventually((folder / "munge.socket").exists)
        stack.enter_context(running(slurmctld, "-D", "-f", slurm.config, **quiet))
        stack.enter_context(running(slurmd, "-D", "-N", "node", "-f", slurm.config, **quiet))
        eventually(lambda: "idle" in slurm("sinfo", "--noheader", "--format=%T").split())
        try:
            yield slurm
        finally:
            slurm("scancel", "--partition=main,urgent")
            eventually(lambda: not slurm.jobs())
