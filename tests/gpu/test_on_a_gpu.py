"""Training, streams and faults on a real GPU, for `--device cuda`. It needs no chemistry."""

import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.distributed as dist

from benchmarks.synthetic import labelled_batch, synthetic_graphs, synthetic_model
from pyhybrid import ops
from pyhybrid.config import Config, ModelConfig, TrainingConfig
from pyhybrid.devices import why_no_gpu
from pyhybrid.errors import InputError
from pyhybrid.nn.convs import CONVS
from pyhybrid.ranks import World
from pyhybrid.training.gpu_exchange import GpuExchange
from pyhybrid.training.trainer import make_trainer

pytestmark = pytest.mark.skipif(bool(why_no_gpu()), reason=why_no_gpu())

SETS = [(conv, "qm9" if CONVS[conv].radial else "zinc", False) for conv in CONVS]
SETS += [(conv, "crystals", CONVS[conv].radial) for conv in CONVS]


def model_and_batches(conv="pna", data="zinc", forces=False, **settings):
    """Batches of two sizes in turn, so that recordings are made, mixed and replayed."""
    config = ModelConfig(4, conv, layers=2, hidden=24, heads=4, **settings)
    graphs = synthetic_graphs(data, 200, config, forces)
    random = np.random.default_rng(0)
    batches = [labelled_batch(graphs, random.choice(200, size)) for size in (4, 70) * 4]
    return synthetic_model(graphs, config), batches


def trainer_on(device, model, **settings):
    config = Config(training=TrainingConfig(loss="mse", **settings))
    return make_trainer(copy.deepcopy(model).to(device), config, World())


def losses(trainer, batches):
    values = []
    for step, batch in enumerate(batches):
        trainer.generator.manual_seed(step)
        values.append(trainer.step(batch, 1e-3).clone())
    return torch.stack(values)


@pytest.mark.parametrize(("conv", "data", "forces"), SETS)
def test_training_follows_the_cpu_and_never_waits(conv, data, forces):
    model, batches = model_and_batches(conv, data, forces)
    cpu, gpu = trainer_on("cpu", model), trainer_on("cuda", model)
    torch.testing.assert_close(losses(gpu, batches).cpu(), losses(cpu, batches), rtol=3e-3, atol=0)
    assert gpu.loss_on(batches) == pytest.approx(cpu.loss_on(batches), rel=3e-3)
    staged = [gpu.stage(batch) for batch in batches]
    torch.cuda.set_sync_debug_mode("error")
    try:
        again = losses(gpu, staged)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert again.isfinite().all()


@pytest.mark.parametrize(("conv", "data", "forces"), [s for s in SETS if s[0] != "dimenet"])
def test_a_resumed_run_repeats_the_whole_one_exactly(conv, data, forces):
    model, batches = model_and_batches(conv, data, forces, dropout=0.1)
    whole, first, second = (trainer_on("cuda", model) for _ in range(3))
    for trainer in (whole, first):
        losses(trainer, batches[:4])
    second.optimiser.restore(first.optimiser.state())
    for trainer in (whole, second):
        losses(trainer, batches[4:])
    assert torch.equal(whole.optimiser.weights, second.optimiser.weights)


@pytest.mark.parametrize(("conv", "data", "forces"), [SETS[2], SETS[-1]])
def test_bfloat16_stays_near_float32(conv, data, forces):
    model, batches = model_and_batches(conv, data, forces)
    full, mixed = (
        losses(trainer_on("cuda", model, precision=p), batches) for p in ("float32", "bfloat16")
    )
    torch.testing.assert_close(mixed, full, rtol=0.1, atol=0)
    assert not torch.equal(mixed, full)


def test_a_gradient_that_is_not_finite_freezes_the_weights():
    model, batches = model_and_batches()
    trainer = trainer_on("cuda", model)
    losses(trainer, batches)
    good = trainer.optimiser.weights.clone()
    losses(trainer, [batches[0] | {"graph_labels": batches[0]["graph_labels"] * 1e300}, *batches])
    assert torch.equal(trainer.optimiser.weights, good)
    with pytest.raises(InputError, match="step 9;"):
        trainer.check()


def test_kernels_run_on_the_current_stream():
    x, weight = torch.zeros(300, 20, device="cuda"), torch.ones(5, 20, device="cuda")
    ops.linear(x, weight)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # Any other stream would read x before it is filled.
        assert (ops.linear(x.fill_(1), weight) == 20).all()


def test_tensors_on_two_devices_are_refused():
    q = torch.zeros(3, 1, 4, device="cuda")
    with pytest.raises(ValueError, match="ptr must be on cuda"):
        ops.segment_attention(q, q, q, torch.tensor([0, 3]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("segment_attention(*[x[:, None]] * 3, index([0, 9]))", "ptr must rise"),
        ("messages('gine', x, x, x, index([0, 1, 7]), index([0, 1, 2, 3]))", "out of range"),
    ],
)
def test_a_bad_index_raises_at_the_next_wait(call, cause):
    program = (
        "import torch; from pyhybrid import ops; x = torch.ones(3, 3).cuda(); "
        f"index = lambda values: torch.tensor(values).cuda(); ops.{call}.cpu()"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 1
    assert "Traceback" in result.stderr
    assert cause in result.stdout or "by_sender" in result.stdout


def test_the_exchange_of_gradients_goes_through_nccl():
    values = torch.arange(5.0, device="cuda")
    exchange = GpuExchange(World(), values.device)
    exchange.add(values)
    assert dist.get_backend(exchange.group) == "nccl"
    assert values.tolist() == [0, 1, 2, 3, 4]
