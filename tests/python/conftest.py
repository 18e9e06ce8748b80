import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import tpusim
from tpusim.commands import EXECUTABLE


@pytest.fixture(scope="session")
def root() -> Path:
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def h200() -> tpusim.Machine:
    return tpusim.Machine("h200")


@pytest.fixture(scope="session")
def gemm(h200: tpusim.Machine) -> tpusim.Program:
    return tpusim.compile(h200, "gemm", m=96, n=128, k=256)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tiny_llama(tmp_path: Path) -> Path:
    path = tmp_path / "config.json"
    path.write_text(
        '{"model_type": "llama", "hidden_size": 64, "intermediate_size": 64, "vocab_size": 64,'
        ' "num_attention_heads": 2, "num_hidden_layers": 2}'
    )
    return path


@pytest.fixture
def cli() -> Callable[[str], Any]:
    """The JSON report of a command line, or else its message."""

    def run(line: str) -> Any:
        words = [EXECUTABLE, *line.split(), "--json", "-"]
        ended = subprocess.run(words, capture_output=True, text=True)
        if ended.returncode == 0:
            return json.loads(ended.stdout)
        return ended.stderr.removeprefix("tpusim: ").strip()

    return run


@pytest.fixture
def run_python() -> Callable[..., str]:
    """What a new interpreter prints, given these arguments."""

    def run(*words: object) -> str:
        ended = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    return run
