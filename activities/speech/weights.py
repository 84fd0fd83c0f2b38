"""Which Whisper model runs where, and getting its files. Heavy libraries load only when they are needed."""

import ctypes
import fnmatch
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock

from contracts.errors import AsrModelUnavailable, GpuUnusable
from contracts.settings import Settings

Device = Literal["cuda", "cpu"]

DEFAULT_MODEL: dict[Device, str] = {"cuda": "large-v3-turbo", "cpu": "small"}
COMPUTE_TYPE: dict[Device, str] = {"cuda": "float16", "cpu": "int8"}
SIZE = re.compile(r"(tiny|base|small|medium)(\.en)?|large-v2|large-v3|large-v3-turbo")
SIZE_ALIASES = {"turbo": "large-v3-turbo", "large": "large-v3"}
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
SAFETENSORS = ["model.safetensors", "model-*.safetensors"]
MODEL_FILES = [
    *SAFETENSORS,
    "model.bin",
    "config.json",
    "preprocessor_config.json",
    "tokenizer.json",
    "vocabulary.*",
]

PCI_DEVICES = Path("/sys/bus/pci/devices")
NVIDIA_VENDOR, DISPLAY_CLASS = "0x10de", "0x03"
# Containers and WSL2 can have a GPU that is not on their PCI bus.
NVIDIA_FILES = (Path("/dev/nvidiactl"), Path("/usr/lib/wsl/lib/libcuda.so.1"))


def choose_model(settings: Settings) -> tuple[str, Device]:
    """The model's name and its device. A GPU that cannot be used is an error, never a quiet change to the CPU."""
    on_gpu = settings.asr_device == "cuda" or (settings.asr_device == "auto" and _has_nvidia_gpu())
    device: Device = "cuda" if on_gpu else "cpu"
    if on_gpu:
        _check_cuda()
    return settings.asr_model or DEFAULT_MODEL[device], device


def download_bytes(name: str, cache: Path) -> int:
    """How much `ensure_model` would download."""
    source = _source(name)
    if isinstance(source, Path) or _cached(source, cache).is_dir():
        return 0
    with _hub(source):
        from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url

        listed = HfApi().list_repo_files(source)
        files = [file for pattern in MODEL_FILES for file in fnmatch.filter(listed, pattern)]
        return sum(get_hf_file_metadata(hf_hub_url(source, file)).size or 0 for file in files)


def ensure_model(name: str, cache: Path) -> Path:
    """The folder of a size, a hub id or a folder's model in CTranslate2's format, fetched and converted once."""
    source = _source(name)
    if isinstance(source, Path) and (source / "model.bin").is_file():
        return _checked(source, name)
    target = _cached(source, cache)
    if target.is_dir():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.is_dir():
                _build(source, target, name)
    except OSError as error:
        raise AsrModelUnavailable(
            f"The speech model could not be written to {target.parent}: {error.strerror}.",
            action="Make room there, or set SAYSO_CACHE to another folder.",
        ) from error
    return target


def _build(source: str | Path, target: Path, name: str) -> None:
    """`target` appears by one rename, so it is whole or absent. Finished downloads outlive an interruption."""
    download, converted = Path(f"{target}.download"), Path(f"{target}.converted")
    if isinstance(source, str):
        with _hub(source):
            from huggingface_hub import snapshot_download

            snapshot_download(source, local_dir=download, allow_patterns=MODEL_FILES)
    folder = _checked(source if isinstance(source, Path) else download, name)
    if not (folder / "model.bin").is_file():
        from activities.speech import malloc
        from activities.speech.conversion import convert

        shutil.rmtree(converted, ignore_errors=True)
        convert(folder, _safetensors(folder), converted)
        malloc.give_back()  # `sayso up` would keep gigabytes for as long as it runs.
        folder = converted
    folder.rename(target)
    shutil.rmtree(download, ignore_errors=True)


def _source(name: str) -> str | Path:
    """A hub id or a folder. A size means OpenAI's weights, even beside a folder of that name."""
    size = SIZE_ALIASES.get(name, name)
    if SIZE.fullmatch(size):
        return f"openai/whisper-{size}"
    if (folder := Path(name).expanduser()).is_dir():
        return folder.resolve()
    if HUB_ID.fullmatch(name):
        return name
    raise AsrModelUnavailable(f"“{name}” is not a Whisper size, a Hugging Face id or a folder that exists.")


def _cached(source: str | Path, cache: Path) -> Path:
    if isinstance(source, str):
        return cache / "whisper" / source.replace("/", "--")
    # Weights that change in place are converted again.
    versions = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in _safetensors(source)]
    return cache / "whisper" / f"folder-{hashlib.sha256(repr(versions).encode()).hexdigest()[:16]}"


def _safetensors(folder: Path) -> list[Path]:
    return sorted(file for pattern in SAFETENSORS for file in folder.glob(pattern))


def _checked(folder: Path, name: str) -> Path:
    if not (folder / "model.bin").is_file() and not _safetensors(folder):
        raise AsrModelUnavailable(f"“{name}” has neither model.bin nor model.safetensors.")
    # Without a tokenizer, faster-whisper would fetch another model's at each start.
    for needed in ("config.json", "tokenizer.json"):
        if not (folder / needed).is_file():
            raise AsrModelUnavailable(f"“{name}” has no {needed}.")
    return folder


@contextmanager
def _hub(repository: str) -> Iterator[None]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        yield
    except Exception as error:  # the hub's client raises from several unrelated trees
        raise AsrModelUnavailable(
            f"The speech model {repository} could not be downloaded ({type(error).__name__}).",
            action="Check its name, the network and the free disk space, or set SAYSO_ASR_MODEL to a folder.",
        ) from error


def _has_nvidia_gpu() -> bool:
    return any(file.exists() for file in NVIDIA_FILES) or any(
        vendor.read_text().strip() == NVIDIA_VENDOR and vendor.with_name("class").read_text().startswith(DISPLAY_CLASS)
        for vendor in PCI_DEVICES.glob("*/vendor")
    )


def _check_cuda() -> None:
    import ctranslate2

    if not ctranslate2.get_cuda_device_count():
        raise GpuUnusable("The recogniser should run on an NVIDIA GPU, but CUDA finds none that it can use.")
    if COMPUTE_TYPE["cuda"] not in ctranslate2.get_supported_compute_types("cuda"):
        raise GpuUnusable("This NVIDIA GPU is too old for float16.", action="Set SAYSO_ASR_DEVICE=cpu.")
    try:
        ctypes.CDLL("libcublas.so.12")
    except OSError:
        raise GpuUnusable("This machine has an NVIDIA GPU, but libcublas.so.12 cannot be loaded.") from None
