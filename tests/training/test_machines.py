"""Training under `torchrun` on two hosts: network namespaces, joined by one link."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

import eyecatch
from eyecatch.data import Spec

SETTINGS = {"max_steps": 180, "validate_every": 60, "checkpoint_seconds": 0.5, "device": "cpu"}
TIMEOUT = 4
ADDRESSES = ("192.0.2.1", "192.0.2.2")
SCRIPT = """
import os, sys, eyecatch
os.environ["EYECATCH_WORKSPACE"] = sys.argv[2]
first = eyecatch.train("fashion", settings={"max_steps": 2}).run
if os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
    sys.exit(1)
print(first, eyecatch.refit(first, name="served", settings={"max_steps": 2}).run)
"""


@dataclass
class Host:
    number: int
    namespace: str
    workspace: Path

    def ip(self, *words):
        subprocess.run(["ip", "-n", self.namespace, *words], check=True)

    def pids(self):
        found = subprocess.run(["ip", "netns", "pids", self.namespace], capture_output=True)
        return list(map(int, found.stdout.split()))

    def torchrun(self, words, restarts=0):
        return [
            *("ip", "netns", "exec", self.namespace, sys.executable, "-m", "torch.distributed.run"),
            *("--nnodes", 2, "--node-rank", self.number, "--master-addr", ADDRESSES[0]),
            *("--max-restarts", restarts, *words, "--workspace", self.workspace),
            *("--threads", 1, "--timeout", TIMEOUT, "--json"),
        ]


@pytest.fixture(scope="module")
def fashion(real_data, tmp_path_factory):
    events = {"path": str(real_data / "hm" / "choices.parquet"), "split": "split", "time": "step"}
    events |= {"user": "customer_id", "item": "article_id", "label": "bought"}
    tables = {
        "items": {"images": str(real_data / "hm" / "images")},
        "encoders": {"image": "pixels"},
    }
    spec = Spec.parse({"name": "fashion", "events": events, **tables}, "fashion")
    return eyecatch.add_dataset(spec, workspace=tmp_path_factory.mktemp("whole"))


@pytest.fixture(scope="module")
def unbroken(fashion, trainer):
    result = eyecatch.train(fashion, settings=SETTINGS, ranks=2, threads=1)
    return trainer.outcome(result.run, fashion.workspace.root)


@pytest.fixture
def hosts(fashion, tmp_path):
    """Two hosts, each with a workspace that holds only its own raw features."""
    if not os.environ.get("CI") and (os.geteuid() or not shutil.which("ip")):
        pytest.skip("network namespaces need root and iproute2")
    name = f"eyecatch-{uuid.uuid4().hex[:8]}"
    pair = [Host(number, f"{name}-{number}", tmp_path / str(number)) for number in range(2)]
    try:
        for host in pair:
            subprocess.run(["ip", "netns", "add", host.namespace], check=True)
        pair[0].ip(
            "link", "add", "wire", "type", "veth", "peer", "wire", "netns", pair[1].namespace
        )
        for host, address in zip(pair, ADDRESSES, strict=True):
            host.ip("address", "add", f"{address}/24", "dev", "wire")
            for link in ("lo", "wire"):
                host.ip("link", "set", link, "up")
            eyecatch.share_dataset(
                "fashion",
                host.workspace,
                nnodes=2,
                node_rank=host.number,
                workspace=fashion.workspace.root,
            )
        yield pair
    finally:
        for host in pair:
            for pid in host.pids():
                os.kill(pid, 9)
            subprocess.run(["ip", "netns", "delete", host.namespace], check=False)


def start(hosts, trainer, restarts=0):
    words = trainer.words("big", SETTINGS, "fashion")
    agents = [trainer.spawn(host.torchrun(words, restarts)) for host in hosts]
    trainer.wait_for_step(agents[0], "big", 70, hosts[0].workspace)
    return agents


def finish(agents):
    outputs = [agent.communicate(timeout=120) for agent in agents]
    return [agent.returncode for agent in agents], *zip(*outputs, strict=True)


def messages(errors):
    return [line for line in errors.splitlines() if line.startswith("error: ")]


def test_torchrun_restarts_a_killed_rank_and_the_run_ends_as_an_unbroken_one(
    hosts, trainer, fashion, unbroken
):
    whole = sum(len(part.items) for part in fashion.raw_features["image"].parts)
    for host in hosts:
        parts = (
            eyecatch.open_dataset("fashion", workspace=host.workspace).raw_features["image"].parts
        )
        assert sum(len(part.items) for part in parts) == pytest.approx(whole / 2, abs=1)

    agents = start(hosts, trainer, restarts=1)
    agents[1].children()[0].kill()
    statuses, printed, errors = finish(agents)
    assert statuses == [0, 0], errors
    (message,) = messages(errors[0])
    assert message.startswith("error: rank 1 on ")
    assert message.endswith(" died.")
    assert (json.loads(printed[0])["run"], printed[1]) == ("big", "")
    assert eyecatch.open_run("big", workspace=hosts[0].workspace).record().resumed_at[0] > 0
    assert trainer.outcome("big", hosts[0].workspace) == unbroken
    assert unbroken[0]["test"]["cold_auc"] > 0.55
    assert eyecatch.list_runs(workspace=hosts[1].workspace) == []


def test_a_restarted_script_goes_on_after_the_runs_that_it_had_finished(hosts, trainer, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    statuses, printed, errors = finish(
        [trainer.spawn(host.torchrun([script], 1)) for host in hosts]
    )
    assert statuses == [0, 0], errors
    assert printed == ("fashion-dicm-1 served\n",) * 2
    runs = eyecatch.list_runs(workspace=hosts[0].workspace)
    assert [run.name for run in runs] == ["fashion-dicm-1", "served"]


def test_a_cut_link_ends_both_hosts_and_the_run_resumes(hosts, trainer, unbroken):
    agents = start(hosts, trainer)
    hosts[1].ip("link", "set", "wire", "down")
    statuses, _, errors = finish(agents)
    assert statuses == [1, 1]
    assert ["was cut off" in line for line in messages(errors[0])] == [True]
    assert ["lost contact" in line for line in messages(errors[1])] == [True]
    time.sleep(0.1)
    assert [host.pids() for host in hosts] == [[], []]

    hosts[1].ip("link", "set", "wire", "up")
    words = ["-m", "eyecatch", "resume", "big"]
    statuses, _, errors = finish([trainer.spawn(host.torchrun(words)) for host in hosts])
    assert statuses == [0, 0], errors
    assert trainer.outcome("big", hosts[0].workspace) == unbroken


@pytest.mark.parametrize("differing", ["the setting lr", "the contents of fashion@1", "share"])
def test_hosts_that_do_not_fit_together_refuse_to_start(hosts, trainer, shop_files, differing):
    words = [trainer.words("big", SETTINGS, "fashion") for _ in hosts]
    if differing == "share":
        hosts[1].workspace = hosts[0].workspace
    elif "contents" in differing:
        hosts[1].workspace /= "other"
        spec = Spec.load(shop_files / "shop.toml").model_copy(update={"name": "fashion"})
        eyecatch.add_dataset(spec, workspace=hosts[1].workspace)
    else:
        words[1] += ["--set", "lr=0.1"]
    commands = (host.torchrun(each) for host, each in zip(hosts, words, strict=True))
    statuses, _, errors = finish(list(map(trainer.spawn, commands)))
    assert statuses == [1, 1]
    for printed in errors:
        assert [differing in line for line in messages(printed)] == [True]
    assert eyecatch.list_runs(workspace=hosts[0].workspace) == []
