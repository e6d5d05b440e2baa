"""Starts `skerry mcp`, with the official SDK as its client or with bare pipes."""

import json
import os
import subprocess
import tempfile
import unittest
from contextlib import ExitStack
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

SHELL = os.environ["SKERRY_SHELL"]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


def strict_json(text):
    return json.loads(text, parse_constant=refuse_constant)


class Case(unittest.TestCase):
    def setUp(self):
        self.stack = ExitStack()
        self.addCleanup(self.stack.close)
        self.folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))

    def skerry(self, *arguments, status=0):
        """Returns standard output, or for a failure standard error."""
        result = subprocess.run(
            [SHELL, *arguments], input=b"", capture_output=True, timeout=60, cwd=self.folder
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return (result.stderr if status else result.stdout).decode()

    def connect(self, *arguments, mode="auto", **variables):
        server = StdioServerParameters(
            command=SHELL, args=["mcp", *map(str, arguments)], env=os.environ | variables, cwd=self.folder
        )
        self.portal = self.stack.enter_context(start_blocking_portal())
        client = Client(server, mode=mode, read_timeout_seconds=60)
        self.client = self.stack.enter_context(self.portal.wrap_async_context_manager(client))

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        self.text = result.content[0].text
        self.assertFalse(result.is_error, self.text)
        self.assertEqual(strict_json(self.text), result.structured_content)
        return result.structured_content

    def refused(self, words, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        self.assertTrue(result.is_error, (arguments, result.content))
        self.assertIn(words, result.content[0].text)

    def files(self, folder=None):
        return {path: path.read_bytes() for path in (folder or self.folder).rglob("*") if path.is_file()}
