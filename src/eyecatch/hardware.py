"""Choosing the device and the precision to compute in."""

import re

import torch

from eyecatch.errors import EyecatchError


def choose_device(name: str = "auto") -> torch.device:
    """Resolve "auto", "cpu", "cuda" or "cuda:N". "auto" is the GPU when there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise EyecatchError(f'there is no device "{name}".', "Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise EyecatchError(
            f'device "{name}" was asked for, but PyTorch sees {torch.cuda.device_count()} GPUs.',
            "Leave the device at auto, or install a CUDA build of PyTorch.",
        )
    return device


def choose_rank_device(name: str, local_rank: int) -> torch.device:
    """Resolve `name` for one of several ranks. A machine's ranks take its GPUs in order."""
    device = choose_device(name)
    if device.type == "cuda":
        if device.index is not None or local_rank >= torch.cuda.device_count():
            raise EyecatchError(
                f'each rank needs a GPU of its own, and with device "{name}" some would share one.',
                "Start at most one rank a GPU, and choose them with CUDA_VISIBLE_DEVICES. "
                "Or set device=cpu.",
            )
        torch.cuda.set_device(device := torch.device("cuda", local_rank))
    return device


def has_fast_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bf16 natively. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
