"""Real Ray Train workers, on one private Ray."""

import os
import re
import shutil
import signal
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import psutil
import pytest
import ray
import torch
from support import topic_lines, topic_purity, wait_for

import wordgauss
from wordgauss import PrepareSettings, Runtime, TrainSettings, WordgaussError
from wordgauss.pipeline import prepare
from wordgauss.storage.locations import Location
from wordgauss.system.environment import variables
from wordgauss.system.progress import Reporter
from wordgauss.training import capacity, train
from wordgauss.training.engines.ray import engine
from wordgauss.training.engines.ray import nodes as ray_nodes
from wordgauss.training.engines.ray import workers as ray_engine
from wordgauss.training.engines.ray.connection import ray_cluster
from wordgauss.training.engines.ray.placement import place
from wordgauss.training.job import plan_for
from wordgauss.training.models.nnlm import learner as nnlm

pytestmark = pytest.mark.usefixtures("private_ray")
TWO = Runtime(workers=2, threads=1, device="cpu")
ALONE = Runtime(engine="local", threads=1, device="cpu")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    (folder / "a.txt").write_text("\n".join(topic_lines(5)))
    settings = PrepareSettings(min_count=1, subsample=0)
    return prepare(folder / "a.txt", folder / "data", settings, engine="local")


def test_a_killed_worker_is_replaced_and_the_bits_are_an_unbroken_runs(dataset, tmp_path, capsys):
    settings = TrainSettings(dim=13, epochs=5)
    runtime = replace(TWO, merges=60)
    whole = train(dataset, tmp_path / "whole", settings, runtime)
    assert topic_purity(whole) > 0.95 and whole.record["workers"] == 2

    def kill_a_worker():
        wait_for((tmp_path / "broken" / "checkpoints" / "latest.json").exists)
        log = tmp_path / "broken" / "train.log"
        wait_for(log.exists)  # the driver writes it, and may lag behind the workers
        [second, *_] = wait_for(lambda: re.findall(r"'pid': (\d+)", log.read_text())[1:])
        os.kill(int(second), signal.SIGKILL)

    threading.Thread(target=kill_a_worker, daemon=True).start()
    broken = train(dataset, tmp_path / "broken", settings, replace(runtime, checkpoint_seconds=0))
    assert "a worker was lost" in capsys.readouterr().err
    assert broken.to_arrow().equals(whole.to_arrow())
    assert broken.record["losses"] == whole.record["losses"]


def test_finishing_on_ray_survives_a_killed_task_and_gives_the_model_that_threads_do(
    dataset, tmp_path, capsys
):
    settings = TrainSettings(model="word2gm", dim=17, epochs=2)
    whole = train(dataset, tmp_path / "whole", settings, ALONE)
    out = tmp_path / "ray"
    killed = []
    shutil.copytree(tmp_path / "whole" / "trained", out / "trained")
    capsys.readouterr()

    def kill_a_task():
        wait_for((out / "_finishing" / "means").exists)
        while not killed and not (out / "model.json").exists():
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if "ray::finishing" in " ".join(process.cmdline()) and not killed:
                        killed.append(process.kill())

    threading.Thread(target=kill_a_task, daemon=True).start()
    assert train(dataset, out, settings, TWO).to_arrow().equals(whole.to_arrow())
    assert killed and "training word2gm" not in capsys.readouterr().err


def test_an_update_on_ray_gives_the_model_that_threads_do(dataset, tmp_path):
    train(dataset, tmp_path / "old", TrainSettings(dim=13, epochs=2), ALONE)
    (tmp_path / "new.txt").write_text("\n".join(f"{line} zebra" for line in topic_lines(300, 5)))
    more = prepare(tmp_path / "new.txt", tmp_path / "more", PrepareSettings(), engine="local")
    settings = TrainSettings(init_from=str(tmp_path / "old"))
    on_ray = train(more, tmp_path / "ray", settings, replace(ALONE, engine="ray"))
    assert "zebra" in on_ray and topic_purity(on_ray) > 0.95
    assert on_ray.to_arrow().equals(train(more, tmp_path / "here", settings, ALONE).to_arrow())


def test_a_cluster_with_no_node_large_enough_to_finish_is_refused_first(
    dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr(engine, "_memory_of", lambda node: 2**20)
    with pytest.raises(WordgaussError, match="the steps after training need"):
        train(dataset, tmp_path, TrainSettings(dim=13), TWO)
    assert "worker started" not in "".join(log.read_text() for log in tmp_path.glob("*.log"))


def test_nnlm_on_two_workers_has_one_workers_losses(dataset, tmp_path):
    settings = TrainSettings(
        model="nnlm", dim=8, hidden=16, epochs=2, softmax="sampled", batch_size=101
    )
    one = train(dataset, tmp_path / "1", settings, ALONE)
    two = train(dataset, tmp_path / "2", settings, TWO)
    assert two.record["losses"] == pytest.approx(one.record["losses"], rel=1e-5)


def test_nnlm_in_mixed_precision_has_the_losses_of_full_precision(dataset, tmp_path, monkeypatch):
    settings = TrainSettings(model="nnlm", dim=8, hidden=256, epochs=2, batch_size=256)
    if not nnlm.uses_bfloat16(settings, torch.device("cpu")):
        pytest.skip("this CPU has no bfloat16 instructions")
    one = train(dataset, tmp_path / "1", settings, ALONE)
    two = train(dataset, tmp_path / "2", settings, TWO)
    monkeypatch.setattr(nnlm, "BFLOAT16_ACTIVATIONS", float("inf"))
    full = train(dataset, tmp_path / "full", settings, ALONE).record["losses"]
    assert one.record["losses"] != full
    for mixed in (one, two):
        assert mixed.record["losses"] == pytest.approx(
            full, rel=torch.finfo(torch.bfloat16).eps / 8
        )


@pytest.mark.skipif(torch.cuda.is_available(), reason="the interpreter is off where there is a GPU")
def test_two_workers_merge_with_the_interpreted_triton_kernel(tiny, tmp_path):
    pytest.importorskip("triton", reason="Triton exists only for Linux")
    settings = TrainSettings(dim=13, epochs=2)
    model = train(tiny, tmp_path / "triton", settings, replace(TWO, kernel="triton"))
    numba = train(tiny, tmp_path / "numba", settings, TWO)
    assert model.record["kernel"] == "triton"
    assert model.record["losses"][1] < model.record["losses"][0]
    assert model.record["losses"] == pytest.approx(numba.record["losses"], rel=0.02)


def test_an_energy_from_the_users_own_program_reaches_the_workers(tiny, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "def nearness(f, g):\n    return -(f.means - g.means).abs().sum((-2, -1))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    wordgauss.register_energy("taxicab")(__import__("mine").nearness)
    losses = train(
        tiny, tmp_path / "model", TrainSettings(energy="taxicab", dim=4, epochs=5), TWO
    ).record["losses"]
    assert losses[-1] < losses[0]
    del sys.modules["mine"]


def test_a_fault_that_a_retry_would_meet_again_ends_the_run_at_once(tiny, tmp_path):
    def faulty(f, g):
        if ray.get_runtime_context().get_actor_id():
            raise KeyError("only on a worker")
        return -(f.means - g.means).abs().sum((-2, -1))

    faulty.__module__ = "not_importable"
    wordgauss.register_energy("faulty")(faulty)
    with pytest.raises(WordgaussError, match="failed on Ray: KeyError: 'only on a worker'; see"):
        train(tiny, tmp_path, TrainSettings(energy="faulty", dim=4), Runtime(device="cpu"))
    log = (tmp_path / "train.log").read_text()
    assert log.count("worker started") == 1 and "in faulty" in log


def test_more_than_the_cluster_has_is_refused_after_the_stated_wait(dataset, tmp_path, capsys):
    with pytest.raises(WordgaussError, match="4096 worker.*do not fit"):
        train(dataset, tmp_path, TrainSettings(dim=1), replace(TWO, workers=4096, wait_seconds=1))
    assert "waiting up to 1 s" in capsys.readouterr().err


def test_with_the_callers_own_connection_the_drivers_machine_is_not_judged(
    dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr(capacity, "memory_bytes", lambda: 1)
    with pytest.raises(WordgaussError, match="99 worker.*and a GPU each do not fit Ray's"):
        train(dataset, tmp_path, TrainSettings(), Runtime(device="cuda", workers=99))


@contextmanager
def another_job(spare):
    """Hold all but `spare` of Ray's CPUs."""
    group = ray.util.placement_group([{"CPU": ray.cluster_resources()["CPU"] - spare}])
    assert group.wait(60)
    yield
    ray.util.remove_placement_group(group)


def test_only_what_other_jobs_leave_free_counts(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(ray_nodes, "BUSY_SECONDS", 1)
    with another_job(spare=1):
        assert ray_nodes.find_room(Runtime(), print).threads == 1
        with pytest.raises(WordgaussError, match=r"1 of \d+ CPUs free.*--wait-seconds"):
            train(dataset, tmp_path, TrainSettings(), TWO)


def reservations(but=()):
    """The placement groups that Ray has been asked for, by id, but for those in `but`."""
    table = ray.util.placement_group_table()
    return {key: group for key, group in table.items() if key not in but}


def test_workers_that_never_start_time_out_and_their_run_ends_once_there_is_room(
    dataset, tmp_path, monkeypatch
):
    before = {}
    with ExitStack() as stack:

        def lose_the_room(plan):
            stack.enter_context(another_job(spare=0))
            before.update(reservations())

        monkeypatch.setattr(engine, "check_nodes", lose_the_room)
        monkeypatch.setattr(ray_engine, "START_SECONDS", 2)
        with pytest.raises(WordgaussError, match=r"no workers have run for 2 s: Ray has 0 of"):
            train(dataset, tmp_path, TrainSettings(), TWO)
        wait_for(lambda: reservations(but=before))

    # Ray now starts the abandoned workers. They must give the room back, and train nothing.
    wait_for(lambda: {group["state"] for group in reservations().values()} == {"REMOVED"})
    wait_for(lambda: ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"])
    assert not list(tmp_path.rglob("*.arrow"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_on_a_second_private_ray_cuda_workers_each_take_a_gpu_and_ask_for_nccl(
    private_ray, warm_workers, tiny, tmp_path
):
    """Ray counts two GPUs that do not exist, so each run fails at its first use of one."""

    def run_workers(count):
        runtime = Runtime(workers=count, threads=1, device="cuda")
        plan = plan_for(tiny, Location.of(tmp_path), TrainSettings(dim=4), runtime)
        placement = place(runtime, [node["Resources"] for node in ray.nodes()])
        ray_engine.run_on_ray(plan, placement, print, Reporter())

    private_ray.stop()
    two_gpus = {"RAY_OVERRIDE_RESOURCES": '{"GPU": 2}'}
    with variables(warm_workers | two_gpus), ray_cluster(TWO, Reporter()):
        # One worker needs no NCCL, so it starts, and asks torch about its GPU.
        with pytest.raises(WordgaussError, match="on the Ray node .*torch"):
            run_workers(1)
        with pytest.raises(WordgaussError, match="(?i)training failed on Ray: .*nccl"):
            run_workers(2)
        held = [list(group["bundles"].values()) for group in reservations().values()]
    each = {"CPU": 1, "GPU": 1}
    assert {len(bundles) for bundles in held} == {1, 2}
    assert all(bundle == each for bundles in held for bundle in bundles)
