"""Steps on a GPU. Their hundreds of small kernels are recorded once, and launched as one graph."""

import collections
import contextlib
import functools
import gc
from collections.abc import Callable

import torch
from torch import Tensor

from pyhybrid.data import Batch
from pyhybrid.devices import generator_of
from pyhybrid.replay.padding import COARSE, Landing, Packed, pack

_STEPS_IN_FLIGHT = 4
_ROUNDING = 0.05  # with room for bfloat16 behind sums in any order


class Replayer:
    """All recordings share their working memory, so results must go to tensors made elsewhere."""

    def __init__(self, device: torch.device, two_way: bool) -> None:
        self.device, self.two_way = device, two_way
        self._pool, self._stream = torch.cuda.graph_pool_handle(), _recording_stream(device)
        self._graphs: dict[object, torch.cuda.CUDAGraph] = {}
        self._landing = Landing(device)
        self._recent = collections.deque[torch.cuda.Event](maxlen=_STEPS_IN_FLIGHT)

    def stage(self, batch: Batch) -> Packed:
        """For a background thread, which this holds back so that pinned batches do not pile up."""
        if len(self._recent) == _STEPS_IN_FLIGHT:
            self._recent[0].synchronize()
        with torch.cuda.device(self.device):
            return pack(batch, self.two_way, COARSE, pinned=True)

    def run_on(self, packed: Packed, work: Callable[[Batch], None], result: Tensor) -> None:
        """`work` fills `result`, and changes nothing else that it reads."""
        inputs = self._landing.receive(packed)
        self._recent.append(
            torch.cuda.current_stream().record_event(torch.cuda.Event(blocking=True))
        )
        if packed.layout in self._graphs:
            self._graphs[packed.layout].replay()
            return
        # A driver that replays wrongly must not do so silently, so each recording is tried once.
        generator = generator_of(self.device)
        random_state = generator.get_state()
        self.run(packed.layout, lambda: work(inputs.views()))
        expected = result.clone()
        result.zero_()
        generator.set_state(random_state)
        self._graphs[packed.layout].replay()
        if (result - expected).norm() > _ROUNDING * expected.norm():
            raise RuntimeError("this GPU replays a recorded step wrongly; set training.device=cpu")

    def run(self, key: object, work: Callable[[], None]) -> None:
        """`work` must launch the same kernels on the same memory whenever the key is the same."""
        if key in self._graphs:
            self._graphs[key].replay()
            return
        graph, current = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        self._stream.wait_stream(current)
        with torch.cuda.stream(self._stream):
            work()  # for real, and to set up what cannot be recorded
            torch.cuda.empty_cache()  # the recording has memory of its own
            with contextlib.ExitStack() as recording:
                if gc.isenabled():  # Freeing an older graph now would spoil this one.
                    gc.disable()
                    recording.callback(gc.enable)
                graph.capture_begin(self._pool, capture_error_mode="thread_local")
                recording.callback(graph.capture_end)
                work()
        current.wait_stream(self._stream)
        self._graphs[key] = graph


@functools.cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all runs: torch keeps a workspace for each stream that has multiplied matrices."""
    return torch.cuda.Stream(device)
