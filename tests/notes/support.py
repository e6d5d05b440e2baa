"""Runs `skerry notes` on a folder that each test makes."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest

SHELL = os.environ["SKERRY_SHELL"]


class NotesTest(unittest.TestCase):
    def setUp(self):
        self.scratch = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.scratch / "notes"
        self.folder.mkdir()

    def write(self, notes, folder=None):
        for name, text in notes.items():
            path = (folder or self.folder) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def notes(self, command, *arguments, status=0, folder=None, **options):
        line = [SHELL, "notes", command, folder or self.folder, *arguments]
        result = subprocess.run(
            line, capture_output=True, errors="replace", timeout=300, check=False, **options
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def json(self, command, *arguments, **options):
        return json.loads(self.notes(command, *arguments, "--json", **options).stdout)

    def search(self, *arguments, **options):
        return self.json("search", *arguments, **options)

    def paths(self, *arguments, **options):
        return [hit["path"] for hit in self.search(*arguments, **options)]

    def links(self, note, kind="links"):
        return [link["path"] or link["title"] for link in self.json("links", note)[kind]]

    def refused(self, message, command, *arguments, **options):
        self.assertIn(message, self.notes(command, *arguments, status=1, **options).stderr)
