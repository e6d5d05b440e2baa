"""Searches by a text that a model embeds."""

import os
import select
import socket
import unittest
from pathlib import Path

from support import Case

NAME = "Xenova/all-MiniLM-L6-v2"
# The test embed.model fills this cache.
CACHE = Path(os.environ["SKERRY_MODEL_CACHE"])
FOLDER = CACHE / "skerry/models" / NAME
TEXTS = ["A storm sank the ship.", "Knead the dough and bake it.", "Prices rose sharply last year."]


@unittest.skipUnless(FOLDER.exists() or os.environ.get("SKERRY_REQUIRE_TOOLS"), f"needs {NAME}")
class WithModel(Case):
    def setUp(self):
        super().setUp()
        self.hub = self.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.variables = {
            "XDG_CACHE_HOME": str(CACHE),
            "HF_HUB_CACHE": str(self.folder),
            "HF_ENDPOINT": f"http://127.0.0.1:{self.hub.getsockname()[1]}",
            "HF_HUB_OFFLINE": "0",
        }

    def test_database(self):
        self.connect("texts.db", "--write", "--model", NAME, **self.variables)
        self.call(
            "query",
            sql="""CREATE TABLE t(body, v VECTOR(384)); CREATE INDEX words ON t USING fts (body);
            INSERT INTO t SELECT value, embed(?, value) FROM json_each(?)""",
            params=[NAME, TEXTS],
        )
        self.assertEqual(self.call("vector_search", query="making bread")["rows"][0][1], TEXTS[1])
        self.assertEqual(self.call("hybrid_search", query="inflation?", model=NAME)["rows"][0][1], TEXTS[2])

        self.refused("reads no files", "vector_search", query="bread", model=str(FOLDER))
        self.refused("not on this machine", "vector_search", query="bread", model="absent/model")
        self.refused("not on this machine", "query", sql="SELECT embed('absent/model', 'bread')")
        self.assertEqual(select.select([self.hub], [], [], 0)[0], [])

    def test_notes(self):
        for i, text in enumerate(TEXTS):
            (self.folder / f"{i}.md").write_text(text)
        self.skerry("notes", "index", ".", "--model", FOLDER)
        self.assertIn(": 0 passages embedded", self.skerry("notes", "index", ".", "--purge"))
        self.connect("--notes", ".", **self.variables)
        self.assertEqual(self.call("search", query="making bread")["hits"][0]["path"], "1.md")
