"""Pick the device to train on, and say why a GPU cannot be used."""

import os
import shutil
import sys
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from wordgauss.errors import WordgaussError
from wordgauss.system import nvidia

if TYPE_CHECKING:
    import torch

_OTHER_BUILDS = "install a torch built for it from pytorch.org"
_DRIVER_FILES = ("/dev/nvidiactl", "/dev/nvhost-gpu", "/dev/dxg", "/dev/kfd")  # the last is AMD's


class Cpu(NamedTuple):
    """In place of torch's own, because importing torch can take longer than a small job."""

    type: str = "cpu"

    def __str__(self) -> str:
        return self.type


Device: TypeAlias = "torch.device | Cpu"


def device_name(device: Device) -> str:
    import torch

    return (
        f"{torch.cuda.get_device_name(str(device))} ({device})"
        if device.type == "cuda"
        else "the CPU"
    )


def uploaded(array: "np.ndarray | torch.Tensor", device: "torch.device") -> "torch.Tensor":
    """Through pinned memory, since a copy from any other may wait for a GPU's queued work."""
    import torch

    if isinstance(array, torch.Tensor):
        return array
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def _why_no_cuda(warned: list[str]) -> str:
    import torch

    cards, build = nvidia.cards(), f"torch {torch.__version__}"
    if not cards:
        return "torch finds no CUDA GPU here, and nvidia-smi lists none"
    unusable = f"torch cannot use the {cards[0]}"
    if torch.version.cuda is None:
        return f"{unusable}: {build} was built without CUDA; {_OTHER_BUILDS}"
    least = nvidia.LEAST_DRIVER.get(int(torch.version.cuda.split(".")[0]), 0)
    if int(cards[0].driver.split(".")[0]) < least:
        needs = f"{build} is built for CUDA {torch.version.cuda}, which needs driver {least}"
        return f"{unusable}: {needs}; upgrade the driver, or {_OTHER_BUILDS}"
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None and not warned:
        return f"{unusable}: CUDA_VISIBLE_DEVICES is {visible!r}"
    return f"{unusable}: {warned[0][:300] if warned else 'CUDA does not start'}"


def gpu_fault(index: int | None = None) -> str | None:
    """Why torch cannot compute on a GPU, by default the current one; None if it can."""
    import torch

    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            return _why_no_cuda([str(warning.message) for warning in warned])
        try:  # torch calls a GPU available even when it has no code for it
            torch.ones(1, device="cuda" if index is None else f"cuda:{index}").add(1).item()
        except RuntimeError as error:
            cards, cause = nvidia.cards(), str(error).splitlines()[0]
            card = cards[min(index or 0, len(cards) - 1)] if cards else "GPU"
            advice = f"; {_OTHER_BUILDS}" if "no kernel image" in cause else ""
            return f"torch cannot use the {card}: {cause}{advice}"
    return None


def _may_have_gpu() -> bool:
    has_driver = shutil.which("nvidia-smi") or any(map(os.path.exists, _DRIVER_FILES))
    return bool(has_driver) or "torch" in sys.modules  # which it then costs nothing to ask


def local_device(asked: str, say: Callable[[str], object] = lambda message: None) -> Device:
    if asked == "cpu" or (asked == "auto" and not _may_have_gpu()):
        return Cpu()
    fault = gpu_fault()
    if fault is None:
        import torch

        return torch.device("cuda", torch.cuda.current_device())
    if asked == "cuda":
        raise WordgaussError(f"--device cuda: {fault}")
    if nvidia.cards():
        say(f"warning: {fault}; training on the CPU")
    return Cpu()
