"""Real Slurm, with its controller on one host and a node on each."""

import os
import shlex
import time

import pytest
from support import losses, needs, result, wait_for
from system.lab import ADDRESSES, SHORT_RUN, require

pytestmark = [pytest.mark.system, needs("pytorch")]

CONFIG = """ClusterName=lab
SlurmctldHost=one({one})
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/run/slurm-spool
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
SelectType=select/cons_tres
GresTypes=gpu
TaskProlog={prolog}
NodeName=one NodeAddr={one} CPUs=2 Gres=gpu:2
NodeName=two NodeAddr={two} CPUs=2 Gres=gpu:2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(lab):
    require("munged", "slurmctld", "slurmd", "sbatch", "srun", "sinfo", "squeue")
    lab.env["SLURM_CONF"] = lab.folder / "slurm.conf"
    lab.env["SLURM_CONF"].write_text(CONFIG.format(**ADDRESSES, prolog=lab.folder / "prolog"))
    (lab.folder / "prolog").write_text(
        f"#!/bin/sh\necho $CUDA_VISIBLE_DEVICES > {lab.folder}/cards-$SLURMD_NODENAME\n"
    )
    (lab.folder / "prolog").chmod(0o755)
    (lab.folder / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")  # for cards
    key = lab.folder / "munge.key"
    key.touch(0o600)
    key.write_bytes(os.urandom(64))
    for host in lab.hosts:
        files = ("--socket=/run/munge.socket", "--pid-file=/run/munge.pid", "--seed-file=/run/munge.seed")
        host.serve("munged", "--foreground", "--force", f"--key-file={key}", *files)
        wait_for(
            lambda host=host: not host.run("test", "-S", "/run/munge.socket", status=None).returncode, "munge"
        )
        host.run("mkdir", "/run/slurm-state", "/run/slurm-spool")
    lab.one.serve("slurmctld", "-D")
    wait_for(lambda: lab.one.listens_on(6817), "slurmctld")
    for host in lab.hosts:
        host.serve("slurmd", "-D")

    def idle():
        for service in (*lab.one.services, *lab.two.services):
            assert service.poll() is None, service.log.read_text()
        return lab.one.run("sinfo", "-h", "-o", "%D %t").stdout.split() == ["2", "idle"]

    wait_for(idle, "the nodes")
    return lab


def submit(lab, nodes, asked, *words):
    output = lab.folder / "slurm.out"
    options = ("--nodelist", nodes, "--chdir", lab.folder, "--output", output, "--cpus-per-task", 2, *asked)
    job = lab.one.run("sbatch", "--parsable", *options, "--wrap", shlex.join(map(str, words))).stdout.strip()

    # sbatch --wait sleeps for up to half a minute between its looks.
    def ending():
        time.sleep(0.5)
        state = lab.one.run("squeue", "-h", "--states=all", "--job", job, "-o", "%T").stdout.strip()
        return state not in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING") and state

    assert wait_for(ending, "the job's end") == "COMPLETED", output.read_text()


@pytest.mark.parametrize(
    ("nodes", "asked", "before"),
    [
        ("one", [], []),
        ("one,two", ["--gpus=4"], []),
        ("one,two", ["--gpus-per-task=1", "--ntasks-per-node=2", "--cpus-per-task=1"], []),
        ("one,two", ["--gpus-per-node=2"], ["srun", "--ntasks-per-node=1"]),
    ],
    ids=["one node", "two nodes", "a card a task", "the user's srun"],
)
def test_a_job_trains(slurm, local_losses, nodes, asked, before):
    submit(slurm, nodes, asked, *before, *slurm.train(*SHORT_RUN, "--cards", 2))
    assert losses(slurm.results) == local_losses("pytorch")
    assert [host["name"] for host in result(slurm.results)["hosts"]] == nodes.split(",")
    assert (slurm.results / "hosts/two/train_0.log").exists() == ("two" in nodes)
    assert not asked or (slurm.folder / "cards-two").read_text() == "0,1\n"
