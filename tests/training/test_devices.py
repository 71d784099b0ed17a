"""GPUs that cannot be used, and kernels that cannot be trusted."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from support import WORDGAUSS, run, topic_purity

import wordgauss
from wordgauss import Runtime, TrainSettings, WordgaussError
from wordgauss.training import devices, kernels, train
from wordgauss.training.kernels import self_check
from wordgauss.training.models import resolve
from wordgauss.training.models.nnlm import learner as nnlm

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
CPU = torch.device("cpu")


def goal(**options):
    return resolve(TrainSettings(**options)).objective


@pytest.fixture
def card(tmp_path_factory, monkeypatch):
    """NVIDIA's tool lists a card, which the real torch then fails to use."""
    tool = tmp_path_factory.mktemp("bin") / "nvidia-smi"
    tool.write_text("#!/bin/sh\necho 'Tesla V100-SXM2-16GB, 535.104.05'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tool.parent), prepend=":")


def test_a_gpu_that_torch_cannot_use_is_named(card, refusal, capsys, dataset, tmp_path):
    command = "train", dataset, "--out", tmp_path, "--engine", "local", "--dim", 13
    assert "cannot use the Tesla V100-SXM2-16GB (driver 535" in refusal(
        *command, "--device", "cuda"
    )
    train(dataset, tmp_path, TrainSettings(dim=13), Runtime(engine="local"))
    assert "warning: torch cannot use the Tesla V100" in capsys.readouterr().err


def test_the_cause_is_the_build_the_driver_or_the_cards_age(card, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    assert "built without CUDA" in devices.gpu_fault()
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    assert "CUDA 13.0, which needs driver 580" in devices.gpu_fault()

    def no_code(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_code)
    with pytest.raises(WordgaussError, match="V100.*no kernel image.*install a torch"):
        devices.local_device("cuda")


def test_the_local_gpu_has_the_index_that_torch_demands(monkeypatch):
    monkeypatch.setattr(devices, "gpu_fault", lambda: None)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    assert torch.cuda._get_device_index(devices.local_device("auto")) == 1  # as set_device does


@pytest.mark.parametrize(("major", "is_used"), [(7, False), (8, True)])
def test_nnlm_uses_bfloat16_only_where_a_gpu_has_it(monkeypatch, major, is_used):
    properties = type("Properties", (), {"major": major})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: properties)
    assert nnlm.uses_bfloat16(None, torch.device("cuda:0")) == is_used


@pytest.mark.parametrize(
    "options",
    [
        {"energy": "kl", "covariance": "diagonal", "dim": 300},
        {"energy": "l2", "model": "word2gm", "separate_contexts": True},
        {"energy": "l2", "dim": 1000},
        {"model": "elliptical", "initial_variance": 100, "variance_range": 1.0, "dim": 1},
    ],
    ids=["kl", "l2-mixture", "l2-wide", "w2"],
)
def test_a_sound_kernel_passes_its_trial(options):
    pytest.importorskip("triton", reason="Triton exists only for Linux")
    assert self_check._fault_here(goal(**options), 5, CPU) is None


def test_a_record_too_large_for_the_kernel_is_not_compiled():
    pytest.importorskip("triton", reason="Triton exists only for Linux")
    assert "too large" in self_check._fault_here(goal(dim=2048), 64, CPU)


def test_a_triton_with_unsound_atomics_is_not_used(monkeypatch):
    monkeypatch.setattr(self_check, "version", lambda name: "3.3.1")
    assert "Triton 3.3.1 is older" in self_check.triton_fault(goal(), 5, CPU)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("tl.where(moves, before, 1.0)", "0.0 * before + 1e-20", "differ from the reference's"),
        ("    record = tl.program_id(0)", "    __import__('os').abort()", "crashed"),
    ],
    ids=["atomics-return-zero", "abort"],
)
def test_a_faulty_kernel_gives_way_to_torch(dataset, tmp_path, right, wrong, cause):
    pytest.importorskip("triton", reason="Triton exists only for Linux")
    copy = tmp_path / "code" / "wordgauss"
    shutil.copytree(Path(wordgauss.__file__).parent, copy)
    shutil.copytree(Path(kernels.__file__).parents[1], copy / "training", dirs_exist_ok=True)
    [program] = copy.rglob("gpu/program.py")
    program.write_text(program.read_text().replace(right, wrong))
    options = "--engine", "local", "--kernel", "triton", "--dim", 8, "--epochs", 1
    done = run(*WORDGAUSS, "train", dataset, "--out", tmp_path / "m", *options, cwd=copy.parent)
    assert cause in done.stderr and "training there with torch" in done.stderr
    model = wordgauss.load(tmp_path / "m")
    assert model.record["kernel"] == "torch" and topic_purity(model) > 0.95


def test_the_doctor_tries_each_part_and_names_what_is_wrong(card, tmp_path):
    command = "doctor", "--json", "--storage", tmp_path / "new", "--address", "127.0.0.1:9"
    done = run(*WORDGAUSS, *command, check=False)
    found = {finding.pop("name"): finding for finding in json.loads(done.stdout)}
    assert {name for name in found if found[name]["state"] != "ok"} == {"GPU 0", "cluster"}
    assert "V100" in found["GPU 0"]["detail"] and "cannot join" in found["cluster"]["detail"]
    assert {"Java", "Spark", "Ray", "torch", "CPU", "driver", "storage"} < found.keys()
    assert (done.returncode, done.stderr) == (
        1,
        "wordgauss: found a problem with: GPU 0, cluster\n",
    )
    assert not list(tmp_path.iterdir())
