"""Where torch computes, and what the user is told about it."""

import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Sequence
from functools import cache

import torch

from msabert.notices import say, warn


@cache
def pick_device() -> torch.device:
    """The first GPU that works, else the CPU. Warns of a GPU that is there and stays idle."""
    usable, problem = survey_gpus()
    if problem:
        warn(problem)
    if usable:  # cuDNN plans its attention anew for each shape of batch, which stalls the GPU.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda", usable[0]) if usable else torch.device("cpu")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"the GPU ({torch.cuda.get_device_name(device)})"
    threads = torch.get_num_threads()
    unused = "; Apple's GPU is not used" if torch.backends.mps.is_available() else ""
    return f"the CPU ({threads} thread{'s' if threads > 1 else ''}{unused})"


def say_device(work: str, device: torch.device, precision: torch.dtype = torch.float32) -> None:
    say(f"{work} on {describe(device)}, in {str(precision).removeprefix('torch.')}.")


@cache
def survey_gpus() -> tuple[list[int], str]:
    """The CUDA devices that torch can compute on, and why it cannot on others. Takes no GPU memory."""
    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return _sort_by_kernels()
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not _driver_lists_a_gpu():
        return [], ""
    if not torch.backends.cuda.is_built():
        cause = f"torch {torch.__version__} is built for CPUs only. Install a build for CUDA"
    else:
        detail = "".join(f" ({str(c.message).partition('. ')[0]})" for c in complaints[:1])
        cause = (
            f"torch {torch.__version__} cannot start CUDA {torch.version.cuda}{detail}. "
            "CUDA 13 needs NVIDIA driver 580 or newer. Update the driver, or install torch's "
            "build for CUDA 12.6"
        )
    return [], f"This machine's GPU is not used: {cause}; see https://pytorch.org/get-started."


def has_kernels(capability: tuple[int, int], architectures: Sequence[str]) -> bool:
    """Machine code, `sm_80`, runs on later cards of its generation; `compute_80` on all later ones."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures))
    return not built or any(
        (int(major), int(minor)) <= capability and (kind == "compute" or int(major) == capability[0])
        for kind, major, minor in built
    )


def _sort_by_kernels() -> tuple[list[int], str]:
    usable, problem = [], ""
    for index in range(torch.cuda.device_count()):
        if has_kernels(torch.cuda.get_device_capability(index), torch.cuda.get_arch_list()):
            usable.append(index)
        else:
            problem = (
                f"The {torch.cuda.get_device_name(index)} is not used: torch {torch.__version__} has "
                "no kernels for it. Install a build that has; see https://pytorch.org/get-started."
            )
    return usable, problem


def _driver_lists_a_gpu() -> bool:
    if not (program := shutil.which("nvidia-smi")):
        return False
    try:
        return b"GPU 0" in subprocess.run([program, "-L"], capture_output=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
