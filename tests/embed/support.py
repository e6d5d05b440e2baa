"""Runs the shell apart from the user's caches, and makes variants of the test model."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SHELL = os.environ["SKERRY_SHELL"]
NAME = "Xenova/all-MiniLM-L6-v2"
# The test embed.model fills this cache.
CACHE = Path(os.environ["SKERRY_MODEL_CACHE"])
MODEL = CACHE / "skerry/models" / NAME
FLOAT32 = "onnx/model.onnx"
INT8 = "onnx/model_quantized.onnx"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", FLOAT32, INT8]


def literal(text):
    data = text if isinstance(text, bytes) else text.encode()
    return f"CAST(x'{data.hex()}' AS TEXT)"


def select_over(texts, result):
    """From a table, since a list of VALUES reaches a function one row at a time."""
    rows = ", ".join(f"({literal(text)})" for text in texts)
    return f"CREATE TABLE texts(text); INSERT INTO texts VALUES {rows}; SELECT {result} FROM texts"


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {"HOME": str(self.folder), "HF_HUB_OFFLINE": "1"}

    def shell(self, sql, database=":memory:", program=SHELL):
        return subprocess.run(
            [program, database],
            input=sql,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=60,
        )

    def lines(self, sql, **options):
        result = self.shell(sql, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.splitlines()

    def assert_fails(self, sql, words, **options):
        result = self.shell(sql, **options)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn(words, result.stderr)
        return result.stderr

    def describe(self, model):
        return json.loads(self.lines(f"SELECT embed_model('{model}')")[0])

    def variant(self, changes=None, folder=None):
        """The model with some files replaced by bytes or by JSON, or left out for None."""
        folder = folder or Path(tempfile.mkdtemp(dir=self.folder))
        for name, content in ({name: MODEL / name for name in FILES} | (changes or {})).items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif content is not None:
                path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return folder


def tokenizer_with(**parts):
    return json.loads((MODEL / "tokenizer.json").read_bytes()) | parts


if not (MODEL / INT8).exists():
    print(f"needs {NAME}, which the test embed.model downloads")
    raise SystemExit(1 if os.environ.get("SKERRY_REQUIRE_TOOLS") else 77)
