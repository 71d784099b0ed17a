"""Every fused kernel makes the update that autograd makes."""

import math
import os
import re
import sys
from typing import NamedTuple

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from support import run

from wordgauss.energies import DEFINITIONS
from wordgauss.system.machine_code import target_machine
from wordgauss.training.kernels import Objective, Records, Start
from wordgauss.training.kernels.cpu import NumbaKernel, machine_code, sparse
from wordgauss.training.kernels.layout import Layout
from wordgauss.training.kernels.packing import packed, unpacked
from wordgauss.training.kernels.reference import TorchKernel
from wordgauss.training.kernels.table import new_table

pytestmark = pytest.mark.slow
needs_halves = pytest.mark.skipif(not machine_code.converts_halves(), reason="this CPU lacks F16C")
WORDS = 40
HEADS = 7
TRITON_DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")


class Case(NamedTuple):
    energy: str
    layout: Layout
    negatives: int = 5

    def __str__(self):
        return (
            f"{self.energy}-{self.layout.covariance}-d{self.layout.dim}-k{self.layout.components}"
        )


# Each case takes seconds to compile, so each is odd in several ways at once. Those with five
# negatives are also the shapes that whole runs train in other files, and are compiled once for all.
PLAIN = Case("el", Layout(13, "spherical"))
FIVE_COMPONENTS = Case("el", Layout(9, "spherical", components=5))
DIAGONAL_MIXTURE = Case("l2", Layout(9, "diagonal", components=3), negatives=2)
CASES = [
    PLAIN,
    FIVE_COMPONENTS,
    DIAGONAL_MIXTURE,
    Case("l2", Layout(17, "spherical", components=2, tables=2)),
    Case("el", Layout(131, "spherical", components=2)),
    Case("el", Layout(5, "diagonal", components=2, tables=2), negatives=4),
    Case("kl", Layout(1, "spherical", tables=2), negatives=1),
    Case("kl", Layout(16, "diagonal")),
    Case("l2", Layout(7, "spherical")),
    Case("w2", Layout(135, "spherical")),  # a GPU takes over 128 dimensions in tiles
    Case("w2", Layout(129, "diagonal"), negatives=11),
    Case("cs", Layout(6, "spherical")),
    Case("cs", Layout(5, "diagonal", components=3), negatives=2),
]
WIDE_SPHERE = Case("kl", Layout(73, "spherical"))


def triton_kernel(objective, negatives):
    """On the GPU if there is one, and under Triton's interpreter if not."""
    pytest.importorskip("triton", reason="Triton exists only for Linux")
    from wordgauss.training.kernels.gpu import TritonKernel

    kernel = TritonKernel(objective, negatives, WORDS, TRITON_DEVICE)

    def train(table, batches, rate):
        there = table.to(TRITON_DEVICE)
        loss = kernel(there, batches, rate)
        table.copy_(there)
        return float(loss)

    return train


@pytest.fixture(params=[NumbaKernel, triton_kernel], ids=["numba", "triton"])
def make_kernel(request):
    return request.param


def problem(case=PLAIN, squares=0.3, **changes):
    """An objective, with the given changes, and a random table whose sums start at `squares`."""
    layout = case.layout
    variance = 1 / (4 * math.pi)
    table = new_table(layout, WORDS, Start(variance, 0.4, 0.7, squares, squares), seed=1)
    noise = torch.Generator().manual_seed(2)
    variances = table[..., layout.variances]
    variances *= 0.85 + 0.3 * torch.rand(variances.shape, generator=noise)
    table[..., layout.logit] = torch.randn(table.shape[:2], generator=noise)
    # The bounds are tight enough for some steps to reach them.
    objective = Objective(layout, case.energy, 0.3, 0.5, 0.7, 0.84 * variance, 1.16 * variance)
    return objective._replace(**changes), table


def records_of(rows):
    rows = np.array(rows, np.int32)
    return Records(rows[:, :HEADS].copy(), rows[:, HEADS:].copy())


def nearest_unused(table, layout, ids):
    means = table[..., : layout.dim].mean(1)
    as_contexts = means[layout.tables - 1 :: layout.tables]
    distances = (as_contexts - means[ids[0] * layout.tables]).norm(dim=1)
    return next(word for word in distances.argsort().tolist() if word not in ids)


def assert_same_update(kernel, objective, table, records, rate=0.1, tolerance=2e-4):
    before = table.clone()
    expected = table.double()
    expected_loss = float(TorchKernel(objective, batch_records=1)(expected, [records], rate))
    assert kernel(table, [records], rate) == pytest.approx(expected_loss, rel=tolerance)

    layout = objective.layout
    groups = [slice(0, layout.span), slice(layout.variance, layout.shear)]
    if layout.components > 1:
        groups.append(slice(layout.logit, layout.logit + 1))
    for columns in groups:
        change = (table - before)[..., columns]
        expected_change = (expected - before)[..., columns].float()
        scale = expected_change.abs().max().item()
        assert scale > 0
        torch.testing.assert_close(change, expected_change, rtol=0, atol=tolerance * scale + 2e-7)
    torch.testing.assert_close(table, expected.float(), rtol=10 * tolerance, atol=tolerance)


def test_every_fused_energy_has_both_covariances_tested():
    tested = {(case.energy, case.layout.covariance) for case in CASES}
    assert tested == {(name, shape) for name in DEFINITIONS for shape in ("spherical", "diagonal")}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_update_equals_autograd(make_kernel, case):
    objective, table = problem(case)
    random = np.random.default_rng(3)
    # Under the wide margin every hinge is active; under the narrow one, only some are.
    for contexts, margin in ((3, 100.0), (6, 1e-3)):
        ids = random.permutation(WORDS)[: HEADS + case.negatives]
        ids[1 + contexts : HEADS] = -1
        if margin < 1:
            ids[HEADS] = nearest_unused(table, case.layout, ids)
        goal = objective._replace(margin=margin)
        assert_same_update(make_kernel(goal, case.negatives), goal, table, records_of([ids]))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_repeated_words_get_every_update(make_kernel, case):
    """With large sums of squares the order of a row's updates stops mattering."""
    objective, table = problem(case, squares=1e6, margin=100.0, min_variance=1e-3, max_variance=1.0)
    if case.layout.dim > 128:  # a variance's slope grows with the dimensions, so order would matter
        objective = objective._replace(variance_rate=0.1)
    ids = [3, 3, 5, 5, 5, 8, 9, *([11, 11, 12] * 4)[: case.negatives]]
    kernel = make_kernel(objective, case.negatives)
    assert_same_update(kernel, objective, table, records_of([ids]), rate=0.5, tolerance=1e-2)


@pytest.mark.parametrize(
    "ids",
    [[3, 4, 5, 6, 7, 8, 4, 11, 13, 14, 15, 12], [3, 4, 5, 6, 7, 8, 9, 11, 13, 14, 15, 11]],
    ids=["context", "negative"],
)
def test_a_repeated_word_is_read_before_it_moves(make_kernel, ids):
    objective, table = problem(
        squares=1e6, margin=100.0, variance_rate=1e-2, min_variance=0, max_variance=1
    )
    kernel = make_kernel(objective, 5)
    assert_same_update(kernel, objective, table, records_of([ids]), rate=50, tolerance=2e-3)


def test_a_negative_that_lands_on_the_word_or_a_context_is_skipped(make_kernel):
    objective, untouched = problem(margin=100.0)
    clashing = untouched.clone()
    padded = untouched.clone()
    kernel = make_kernel(objective, 5)
    heads = [1, 2, 3, 4, 5, -1, -1]
    loss = kernel(clashing, [records_of([[*heads, 1, 20, 5, 2, 21]])], 0.1)
    assert loss == kernel(padded, [records_of([[*heads, -1, 20, -1, -1, 21]])], 0.1)
    assert torch.equal(clashing, padded)
    has_moved = (clashing != untouched).flatten(1).any(1)
    assert has_moved.nonzero().flatten().tolist() == [1, 2, 3, 4, 5, 20, 21]

    all_clash = records_of([[*heads, 1, 2, 3, 4, 5]])
    assert kernel(padded, [all_clash], 0.1) == TorchKernel(objective)(padded, [all_clash], 0.1) == 0
    assert torch.equal(clashing, padded)


def test_every_record_of_every_batch_is_trained(make_kernel):
    objective, table = problem()
    ids = np.random.default_rng(0).permutation(WORDS)[:36].reshape(3, 12)
    batches = [records_of(ids[:2]), records_of(ids[2:])]
    expected = table.clone()
    loss = float(TorchKernel(objective)(expected, batches, 0.1))
    assert make_kernel(objective, 5)(table, batches, 0.1) == pytest.approx(loss, 1e-5)
    torch.testing.assert_close(table, expected, rtol=1e-4, atol=1e-5)


# The CPU's kernel


@needs_halves
@pytest.mark.parametrize("case", [Case("el", Layout(21, "spherical", 2, 2)), WIDE_SPHERE], ids=str)
def test_packed_rows_get_the_same_update_but_for_rounding(case):
    layout = case.layout
    objective, table = problem(case, squares=30, margin=100.0, variance_rate=1e-2)
    rows = packed(layout, table.numpy())
    kernel = NumbaKernel(objective, case.negatives, is_packed=True)
    in_one_pass = list(range(12))
    in_two_passes = [3, 4, 5, 6, 7, 8, 4, 11, 12, 13, 14, 15]
    for ids in (in_one_pass, in_two_passes):
        before = unpacked(layout, rows)
        assert np.array_equal(packed(layout, before), rows)
        expected = torch.tensor(before).double()
        loss = float(TorchKernel(objective, 1)(expected, [records_of([ids])], 0.1))
        assert kernel(rows, [records_of([ids])], 0.1) == pytest.approx(loss, 1e-5)

        found = unpacked(layout, rows)
        assert np.abs(found - before)[..., : layout.dim].max() > 0.01
        words = np.arange(len(found)) // layout.tables
        is_compared = np.bincount(ids, minlength=WORDS)[words] <= 1  # order matters to a repeat
        np.testing.assert_allclose(
            found[is_compared], expected.numpy()[is_compared], rtol=2**-10, atol=1e-6
        )


@needs_halves
def test_steps_too_small_for_16_bits_count_on_average():
    layout = WIDE_SPHERE.layout
    objective, table = problem(WIDE_SPHERE, squares=1e6, margin=100.0)
    rows = packed(layout, table.numpy())
    before = unpacked(layout, rows)
    exact = torch.tensor(before).double()
    records = records_of(np.random.default_rng(0).random((20_000, 20)).argsort(1)[:, :12])
    records.heads[:, 0] = 39  # it is pulled and pushed, and its contexts are only pulled
    records.negatives[:] = 20 + records.negatives % 19
    TorchKernel(objective, batch_records=200)(exact, [records], 5e-4)
    NumbaKernel(objective, 5, is_packed=True)(rows, [records], 5e-4)

    means = np.s_[:39, 0, : layout.dim]
    wanted = (exact.numpy() - before)[means]
    moved = (unpacked(layout, rows) - before)[means]
    spacing = np.spacing(np.abs(before[means]).astype(np.float16))
    assert np.median(np.abs(wanted) / 5000 / spacing) < 0.1  # rounding to nearest would lose all
    assert (moved * wanted).sum() / (wanted**2).sum() == pytest.approx(1, abs=0.03)


def test_records_that_share_negatives_take_those_of_their_first():
    objective, table = problem()
    other = table.clone()
    records = records_of(np.random.default_rng(0).integers(WORDS, size=(11, 12)))
    NumbaKernel(objective, 5, sharing=4)(table, [records], 0.1)
    repeated = records._replace(negatives=records.negatives[::4].repeat(4, 0)[:11])
    NumbaKernel(objective, 5)(other, [repeated], 0.1)
    assert torch.equal(table, other)


def test_threads_train_every_record_once():
    objective, table = problem()
    records = records_of(np.random.default_rng(0).integers(WORDS, size=(15_000, 12)))
    expected = float(TorchKernel(objective)(table.double(), [records], 0.0))
    loss = NumbaKernel(objective, 5, threads=3)(table, [records], 0.0)
    assert loss == pytest.approx(expected, 1e-5)


def test_the_loss_keeps_counting_past_the_reach_of_float32():
    objective, table = problem(margin=1e4)
    kernel = NumbaKernel(objective, 5)
    one = kernel(table, [records_of([range(12)])], 0.0)
    many = kernel(table, [records_of([range(12)] * 16_000)], 0.0)
    assert many > 2**27
    assert many == pytest.approx(16_000 * one, rel=1e-12)


def test_the_cpu_loop_uses_vector_instructions():
    module = machine_code.loop_module(PLAIN.layout, PLAIN.energy, PLAIN.negatives)
    assembly = target_machine().emit_assembly(module)
    assert re.search(r"vfn?madd\d+ps.*[yz]mm|mulps|fml[as].*\.4s", assembly)
    assert re.search("prefetch|prfm", assembly)


@pytest.mark.parametrize("width", [1, 7, 50, 300])
def test_the_sparse_product_is_scipys(width):
    random = np.random.default_rng(0)
    entries = random.normal(size=(60, 40)) * (random.random((60, 40)) < 0.05)
    matrix = csr_array(entries.astype("f4"))
    for own in (matrix, matrix.T):
        dense = random.normal(size=(own.shape[1], 2 * width)).astype("f4")[:, ::2]
        np.testing.assert_allclose(sparse.product(own, dense), own.toarray() @ dense, atol=1e-5)
        whole = (1000 * dense).astype("i2")
        np.testing.assert_allclose(sparse.product(own, whole), own.toarray() @ whole, atol=1e-2)
    assert sparse._compiled.cache_info().currsize >= 3


# The kernels that run on a GPU


@pytest.mark.parametrize("case", [PLAIN, FIVE_COMPONENTS, DIAGONAL_MIXTURE], ids=str)
def test_the_replay_of_a_gpu_reads_first_and_then_writes_as_the_gpu_program_does(case):
    from clusters.collisions import CollidingKernel

    layout = case.layout
    objective, table = problem(case, margin=100.0, min_variance=1e-3, max_variance=1.0)
    replay = CollidingKernel(objective, case.negatives, WORDS)
    record = [3, 4, 5, 6, 7, 8, -1, 3, 20, 21, 22, 23][: HEADS + case.negatives]
    alone = table.clone()
    twice = table.clone()
    triton_kernel(objective, case.negatives)(alone, [records_of([record])], 0.01)
    replay(twice, [records_of([record] * 2)], 0.01)

    # The second record has the first's slope, and a sum of squares that the first has grown.
    change = alone - table
    squares = table[..., layout.mean_squares]
    added = change[..., layout.mean_squares]
    shrink = ((squares + added) / (squares + 2 * added)).sqrt()
    expected = change[..., : layout.dim] * (1 + shrink[..., None])
    torch.testing.assert_close((twice - table)[..., : layout.dim], expected, rtol=1e-3, atol=1e-6)

    replay(table, [records_of([record])], 0.01)
    parameters = slice(layout.fresh_squares)
    torch.testing.assert_close(table[..., parameters], alone[..., parameters], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("case", [PLAIN, DIAGONAL_MIXTURE, Case("el", Layout(3, "full"))], ids=str)
def test_the_torch_kernel_reads_nothing_back(case):
    """A meta tensor has no values, so any step that would wait for a GPU's raises."""
    objective, table = problem(case)
    loss = TorchKernel(objective)(table.to("meta"), [records_of([range(12)])], 0.1)
    assert (loss.device.type, loss.dtype, loss.shape) == ("meta", torch.float64, ())


def test_the_triton_kernels_losses_can_be_read_after_later_calls():
    pytest.importorskip("triton", reason="Triton exists only for Linux")
    from wordgauss.training.kernels.gpu import TritonKernel

    objective, table = problem()
    table = table.to(TRITON_DEVICE)
    kernel = TritonKernel(objective, 5, WORDS, table.device)
    batches = [records_of([range(first, first + 12)]) for first in (0, 12)]
    losses = [kernel(table, [batch], 0.0) for batch in batches]
    for loss, batch in zip(losses, batches, strict=True):
        assert (loss.device, loss.dtype, loss.shape) == (table.device, torch.float64, ())
        assert float(loss) == pytest.approx(float(TorchKernel(objective)(table, [batch], 0)), 1e-5)


@pytest.mark.parametrize(
    ("make", "device"),
    [(triton_kernel, TRITON_DEVICE), (lambda objective, _: TorchKernel(objective, 1), "cpu")],
    ids=["triton", "torch"],
)
def test_records_that_are_kept_on_the_device_train_alike(make, device):
    objective, table = problem()
    other = table.clone()
    records = records_of([range(12), range(12, 24)])
    on_device = Records(*(torch.tensor(ids, device=device) for ids in records))
    make(objective, 5)(table, [records], 0.1)
    make(objective, 5)(other, [on_device], 0.1)
    torch.testing.assert_close(table, other)


def test_every_gpu_kernel_compiles():
    """In a process of its own, because the interpreter is chosen when Triton is imported."""
    pytest.importorskip("triton", reason="Triton exists only for Linux")
    variables = {"TRITON_INTERPRET": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    compiled = run(sys.executable, __file__, env=variables, timeout=900)
    assert set(compiled.stdout.split()) == {"sm_80", "sm_90"}


def compile_gpu_kernels():
    from clusters.registers import compiled, occupancy

    def build(case, architecture):
        objective, _ = problem(case)
        built = compiled(objective, case.negatives, architecture)
        assert built.asm["cubin"] and "atom." in built.asm["ptx"]
        print(re.search(r"target (sm_\d+)", built.asm["ptx"])[1])
        return built

    # Compiling is slow, so the two architectures take turns.
    for number, case in enumerate(
        [*CASES, *(Case("el", Layout(dim, "spherical")) for dim in (100, 2048))]
    ):
        build(case, (80, 90)[number % 2])
    # 50 is no multiple of four, yet four floats of a mean share each atomic addition.
    ptx = build(Case("el", Layout(50, "spherical")), 90).asm["ptx"]
    assert set(re.findall(r"red\.global\S*\.(v\d)\.f32", ptx)) == {"v4"}
    for architecture in (80, 90):
        use = occupancy(build(Case("el", Layout(300, "spherical")), architecture))
        assert use.spilled == 0 and use.records >= 4 and use.warps >= 16, use


if __name__ == "__main__":
    compile_gpu_kernels()
