"""Which device a process computes on, and how it stands to the others under torchrun."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from ..errors import InputError
from ..machine import usable_cores

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def choose_device(name: str) -> torch.device:
    """`name` is auto, cpu or gpu."""
    if name not in ("auto", "cpu", "gpu"):
        raise InputError(f"the device is auto, cpu or gpu, and not {name!r}")
    if name == "gpu" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA GPU; leave out --device, or install its CUDA build and a driver")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))


@dataclass(frozen=True)
class Placement:
    device: torch.device
    rank: int = 0
    processes: int = 1
    local_processes: int = 1

    @property
    def precision(self) -> torch.dtype:
        """Half precision only where the hardware has it: emulated, it is many times slower than full."""
        if self.device.type == "cuda":
            return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        features = torch.cpu.get_capabilities()
        return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32

    def __str__(self) -> str:
        on_gpu = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if on_gpu else f"{torch.get_num_threads()} CPU threads"
        return f"{self.processes} x " * (self.processes > 1) + f"{name} in {str(self.precision).removeprefix('torch.')}"

    def agreed(self, value: float) -> float:
        """The first process's. It waits for all the others."""
        if self.processes == 1:
            return value
        tensor = torch.tensor(value, dtype=torch.float64)
        distributed.broadcast(tensor, 0)
        return tensor.item()


@contextmanager
def placed(device_name: str) -> Iterator[Placement]:
    device, processes = choose_device(device_name), int(os.environ.get("WORLD_SIZE", 1))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    elif platform.libc_ver()[0] == "glibc":
        # Or else every step hands its tensors' memory back to the kernel, and spends an eighth of its time on faults.
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**30)
    if processes == 1:
        yield Placement(device)
        return
    neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    torch.set_num_threads(max(usable_cores() // neighbours, 1))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield Placement(device, distributed.get_rank(), processes, neighbours)
    finally:
        distributed.destroy_process_group()
