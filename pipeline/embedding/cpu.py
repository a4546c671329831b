"""A faster float32 forward pass for a frozen model on a CPU."""

import os
import platform
from functools import partial

import torch
from torch import nn

TYPICAL_ROWS = 1024
# A kernel is compiled for each batch size, and the 1,024 that are kept by default take 600 MB.
# Batches come sorted by length, so a few are enough. These are read at oneDNN's first use.
KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64", "LRU_CACHE_CAPACITY": "64"}


def speed_up(model: nn.Module) -> nn.Module:
    """Run the linear layers through oneDNN, with weights laid out once and GELU fused in.

    torch otherwise hands float32 products to MKL, which leaves AVX-512 unused on AMD processors.
    The model can no longer be trained or moved. On any other device it is returned as it is.

    These operators are private, and torch has no public ones without a compiler. pyproject.toml
    therefore bounds torch's version, and MSABERT_PLAIN_TORCH=1 turns them off.
    """
    on_cpu = all(p.device.type == "cpu" and p.dtype == torch.float32 for p in model.parameters())
    supported = platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()
    if not (on_cpu and supported) or os.environ.get("MSABERT_PLAIN_TORCH"):
        return model
    for name, capacity in KERNEL_CACHES.items():
        os.environ.setdefault(name, capacity)
    fused = set()
    for module in list(model.modules()):
        activation = getattr(module, "intermediate_act_fn", None)
        dense = getattr(module, "dense", None)
        if type(activation).__name__ == "GELUActivation" and isinstance(dense, nn.Linear):
            module.intermediate_act_fn = nn.Identity()
            fused.add(dense)
        if type(module) is nn.Linear:
            weight = torch.ops.mkldnn._reorder_linear_weight(module.weight.detach(), TYPICAL_ROWS)
            module.forward = partial(_linear, weight, module.bias, module in fused)  # type: ignore[method-assign]
    return model


def _linear(
    weight: torch.Tensor, bias: torch.Tensor | None, gelu: bool, inputs: torch.Tensor
) -> torch.Tensor:
    operation, algorithm = ("gelu", "none") if gelu else ("none", "")
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, operation, [], algorithm)
