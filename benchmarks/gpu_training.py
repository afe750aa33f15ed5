"""Training steps on a GPU, at the paper's best model sizes, against torch_geometric.

Ours draws a new batch for each step, and includes assembling it and copying it to the device. The
baseline repeats one batch that is already there, so `torch.compile` sees fixed shapes. Each case
has a process: they compile side by side, and are then timed one at a time.
"""

import contextlib
import copy
import functools
import gc
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import Any

import numpy as np
import torch

from benchmarks.reference_step import RATE, baseline_step
from benchmarks.settings import TRAINING, timed_model
from benchmarks.synthetic import labelled_batch, synthetic_graphs, synthetic_model
from benchmarks.timing import Comparison, finished, time_in_turns
from pyhybrid.config import Config, ModelConfig
from pyhybrid.data import Graphs
from pyhybrid.nn import Model
from pyhybrid.ranks import World
from pyhybrid.training.feed import staged
from pyhybrid.training.trainer import GpuTrainer

MODELS = [
    ("zinc", timed_model(2, "pna", 4, 46, edge_embed_dim=4)),
    ("zinc", timed_model(4, "pna", 3, 48, heads=8, edge_embed_dim=10)),
    ("qm9", timed_model(2, "painn", 2, 47, edge_embed_dim=12)),
    ("tmqm", timed_model(3, "painn", 3, 48, heads=8, edge_embed_dim=11)),
]
BATCH_SIZES = (32, 128, 1024)
# By `torch.compile`'s mode. Its CUDA graphs need fixed shapes, which real batches do not have.
BASELINES = {None: ("eager", 3), "default": ("compiled", 2), "reduce-overhead": ("CUDA graphs", 2)}
STEPS, BASELINE_STEPS = 100, 10


def our_steps(model: Model, graphs: Graphs, size: int) -> Callable[[], None]:
    trainer = GpuTrainer(copy.deepcopy(model).cuda(), Config(training=TRAINING), World())
    random = np.random.default_rng(0)
    draws = [random.choice(len(graphs), size, replace=False) for _ in range(STEPS)]
    batch = labelled_batch(graphs, draws[0])
    with torch.no_grad():
        outputs = [x.cuda() for x in model(batch)]
    expected = trainer.loss.sums(outputs, [batch["graph_labels"].cuda()])
    first = trainer.step(batch, RATE)
    torch.testing.assert_close(first, expected.sum() / size, rtol=1e-4, atol=0)

    def steps() -> None:
        batches = (functools.partial(labelled_batch, graphs, indices) for indices in draws)
        for batch in staged(trainer, batches):
            trainer.step(batch, RATE)
        trainer.check()

    return steps


def peak_memory(make: Callable[[], Callable[[], None]]) -> float:
    """The most bytes that torch has handed out, from a model's arrival to the end of its steps."""
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    make()()
    return torch.cuda.max_memory_allocated() - before


def compare(data: str, config: ModelConfig, size: int, ready: Any, alone: Any) -> list[Comparison]:
    try:
        torch.set_num_threads(1)
        graphs = synthetic_graphs(data, 2048, config)
        model, batch = synthetic_model(graphs, config), labelled_batch(graphs, np.arange(size))
        routes = ["padded products", *["padded SDPA"] * config.attention]
        baseline = functools.partial(baseline_step, model, batch, device="cuda")
        rivals = {(mode, route): baseline(route, mode) for mode in BASELINES for route in routes}
        for call in [*rivals.values()] * 3:
            call()
        torch.cuda.empty_cache()
    finally:
        ready.wait()

    with alone:
        calls: dict[Any, Any] = {key: finished(c, BASELINE_STEPS) for key, c in rivals.items()}
        seconds = time_in_turns(calls, rounds=3)
        # Not in turns: when torch.compile records a graph, it frees cuBLAS memory that ours use.
        del calls, rivals
        torch.compiler.reset()
        seconds |= time_in_turns({"ours": finished(our_steps(model, graphs, size))}, rounds=3)
        torch.set_num_threads(8)  # for the checks against the CPU
        peaks = [peak_memory(functools.partial(baseline, route)) for route in routes]
        our_peak = peak_memory(lambda: our_steps(model, graphs, size))
        torch.cuda.empty_cache()
    work = (
        f"{config.conv} {config.layers} x {config.hidden}{' with attention' * config.attention}, "
        f"{size:,} graphs like {data}'s, {batch['edge_index'].size(1):,} edges"
    )
    comparisons = [
        Comparison(
            f"GPU step, {work}",
            name,
            min(seconds[mode, route] for route in routes) / BASELINE_STEPS,
            seconds["ours"] / STEPS,
            target,
        )
        for mode, (name, target) in BASELINES.items()
    ]
    memory = Comparison(f"GPU memory, {work}", "eager", min(peaks), our_peak, 2, in_bytes=True)
    return [*comparisons, memory]


def run() -> Iterator[Comparison]:
    cases = [(*model, size) for model in MODELS for size in BATCH_SIZES]
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, contextlib.ExitStack() as pools:
        turns = manager.Barrier(len(cases)), manager.Lock()
        futures = [
            pools.enter_context(ProcessPoolExecutor(1, context)).submit(compare, *case, *turns)
            for case in cases
        ]
        for future in as_completed(futures):
            yield from [] if future.exception() else future.result()
        for future in futures:
            future.result()  # One case's failure is raised after the others' results.
