"""Records a step's kernels once and replays them. A GPU runs them several times sooner than Python can launch them."""

from collections.abc import Callable

import torch
from torch import Tensor

from .network import Batch

Losses = dict[str, Tensor]
_MOST_GRAPHS = 64


class Replayed:
    """`work` may not wait for the GPU, and must leave its gradients in the same tensors each time."""

    def __init__(self, work: Callable[[Batch], Losses]) -> None:
        self._work, self._pool, self._stream = work, torch.cuda.graph_pool_handle(), torch.cuda.Stream()
        # By the batch's shapes, which vary with the number of instances.
        self._graphs: dict[tuple, tuple[torch.cuda.CUDAGraph, Batch, Losses]] = {}

    def __call__(self, batch: Batch) -> Losses:
        shapes = tuple(one.shape for one in batch.values())
        if shapes not in self._graphs:
            return self._recorded(shapes, batch)
        graph, inputs, losses = self._graphs[shapes]
        for name, tensor in batch.items():
            inputs[name].copy_(tensor)
        graph.replay()
        return {name: loss.clone() for name, loss in losses.items()}

    def _recorded(self, shapes: tuple, batch: Batch) -> Losses:
        """Recording runs nothing, so the batch is worked on first, which also lets cuDNN choose its kernels."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            losses = self._work(batch)
        torch.cuda.synchronize()
        if len(self._graphs) < _MOST_GRAPHS:
            # The loader's thread goes on pinning memory meanwhile.
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), self._pool, self._stream, "thread_local"):
                self._graphs[shapes] = graph, batch, self._work(batch)
        return losses
