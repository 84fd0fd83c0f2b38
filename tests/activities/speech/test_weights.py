import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ctranslate2
import huggingface_hub
import pytest

from activities.speech import weights
from activities.speech.recogniser import Recogniser
from activities.speech.weights import choose_model, download_bytes, ensure_model
from contracts.errors import AsrModelUnavailable, GpuUnusable
from contracts.settings import Settings
from tests.support.speech import audio, words


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine without a driver, whose one PCI device is a display adapter of the given vendor."""

    def build(vendor):
        (tmp_path / "slot").mkdir()
        (tmp_path / "slot" / "vendor").write_text(f"{vendor}\n")
        (tmp_path / "slot" / "class").write_text("0x030000\n")

    monkeypatch.setattr(weights, "PCI_DEVICES", tmp_path)
    monkeypatch.setattr(weights, "NVIDIA_FILES", ())
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 0)
    return build


@pytest.fixture
def transformers_folder(tmp_path):
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    return shutil.copytree(
        huggingface_hub.snapshot_download("openai/whisper-tiny", allow_patterns=files), tmp_path / "m"
    )


def test_without_an_nvidia_gpu_small_runs_on_the_cpu(machine):
    machine("0x8086")
    assert choose_model(Settings()) == ("small", "cpu")
    with pytest.raises(GpuUnusable):
        choose_model(Settings(asr_device="cuda"))


def test_a_gpu_without_a_driver_is_an_error_until_the_cpu_is_chosen(machine):
    machine("0x10de")
    with pytest.raises(GpuUnusable):
        choose_model(Settings())
    assert choose_model(Settings(asr_device="cpu", asr_model="base")) == ("base", "cpu")


def test_a_cached_model_needs_no_hub_and_no_heavy_import():
    cache = Settings().cache
    ensure_model("tiny", cache)
    script = (
        "import sys, pathlib; from activities.speech.weights import *; cache = pathlib.Path(sys.argv[1]);"
        "print(download_bytes('tiny', cache), ensure_model('openai/whisper-tiny', cache).is_dir(),"
        "{'huggingface_hub', 'ctranslate2', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, cache], text=True) == "0 True set()\n"


def test_the_download_is_sized_beforehand(tmp_path):
    assert 150e6 < download_bytes("tiny", tmp_path) < 160e6


def test_a_transformers_folder_is_converted_once_and_works(transformers_folder, tmp_path, capsys):
    with ThreadPoolExecutor() as pool:
        [converted] = set(pool.map(ensure_model, [str(transformers_folder)] * 2, [tmp_path] * 2))
    assert capsys.readouterr().err.count("Converting") == 1
    recogniser = Recogniser(Settings(asr_model=str(converted), asr_device="cpu"))
    assert words(recogniser.transcribe(audio("What time is it?"), 16000).text) == "what time is it"


def test_converting_gives_its_memory_back(transformers_folder, tmp_path):
    script = """
import pathlib, sys, psutil
from activities.speech import conversion, malloc, weights
# A larger model leaves the heap like this by itself.
malloc.tune({malloc.M_MMAP_MAX: 0, malloc.M_TRIM_THRESHOLD: 2**31 - 1})
before = psutil.Process().memory_info().rss
weights.ensure_model(sys.argv[1], pathlib.Path(sys.argv[2]))
print(psutil.Process().memory_info().rss - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script, transformers_folder, tmp_path])) < 100e6


def test_a_failed_conversion_leaves_nothing_that_passes_for_a_model(transformers_folder, tmp_path):
    (transformers_folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    for _ in range(2):
        with pytest.raises(AsrModelUnavailable):
            ensure_model(str(transformers_folder), tmp_path)


@pytest.mark.parametrize("name", ["smal", "/no/such/folder", "../up", "{empty}"])
def test_a_name_that_is_no_model_is_refused(name, tmp_path):
    name = name.format(empty=tmp_path)
    with pytest.raises(AsrModelUnavailable) as refusal:
        ensure_model(name, tmp_path / "cache")
    assert name in refusal.value.message
