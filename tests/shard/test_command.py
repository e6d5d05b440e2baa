"""`skerry shard` as its page shows it, and its configuration file as people write it."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SHELL = os.environ["SKERRY_SHELL"]
CONFIG = "shards: [a, b, c]\ntables:\n  users: id\n"


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.config = Path(folder.name) / "cluster.yaml"
        self.config.write_text(CONFIG)

    def call(self, *words, text=None):
        command = [SHELL, "shard", self.config, *words]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=False)

    def out(self, *words, text=None):
        done = self.call(*words, text=text)
        self.assertEqual(done.returncode, 0, done.stderr + done.stdout)
        return done.stdout

    def error(self, *words):
        done = self.call(*words)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        return done.stderr

    def test_a_cluster_from_init_to_rebalance(self):
        self.assertIn("run init", self.error("exec", "--key", "1", "SELECT 1"))
        self.assertEqual(list(self.config.parent.iterdir()), [self.config])
        self.out("init")
        trigger = "CREATE TRIGGER t BEFORE DELETE ON users BEGIN SELECT CASE 1 WHEN 2 THEN 3 END; END;"
        self.out("all", "-", text=f"\ufeffCREATE TABLE users(id INTEGER PRIMARY KEY, name);\r\n{trigger}\r\n")
        for key in map(str, range(1, 21)):
            self.out("exec", "--key", key, "INSERT INTO users VALUES (?, ?)", key, f"user {key}")
        self.assertEqual(self.out("all", "SELECT count(*), max(id) FROM users"), "20|20\n")
        values = ["[1, 2]", "-5", "007", "status", "", "--", "--json"]
        echoed = self.out("exec", "--key", "1", "SELECT ?, ? + 1, ?, ?, ?, ?", *values)
        self.assertEqual(echoed, "[1, 2]|-4|007|status||--json\n")
        each = self.out("all", "--each", "SELECT count(*) > 0 FROM users")
        self.assertEqual(each, "a|1\nb|1\nc|1\n")

        script = "DELETE FROM users WHERE id = 7; INSERT INTO users VALUES ('seven', '')"
        self.assertIn("mismatch", self.error("exec", "--key", "7", script))
        self.out("alias", "add", "mail=a=b@example.org", "7")
        target = "b" if self.out("locate", "7") == "a\n" else "a"
        self.out("move", "7", target)
        query = "SELECT * FROM users WHERE id = 7"
        found = self.out("exec", "--alias", "mail=a=b@example.org", "--json", query)
        self.assertEqual(json.loads(found), [{"id": 7, "name": "user 7"}])
        self.assertEqual(self.out("next-id", "users"), "21\n")

        self.config.write_text(CONFIG.replace("c]", "c, d]"))
        self.assertEqual(self.call("status").returncode, 1)
        self.assertIn("Moving keys", self.call("rebalance").stderr)
        (self.config.parent / "directory.db").unlink()
        self.assertEqual(self.call("verify").returncode, 1)
        self.out("rebuild-directory")
        self.assertEqual(json.loads(self.out("verify", "--json"))["keys_seen"], 20)
        self.assertEqual(self.out("locate", "7"), target + "\n")
        self.assertEqual(len(json.loads(self.out("status", "--json"))["shards"]), 4)

    def test_a_file_from_any_editor_is_the_same(self):
        self.out("init")
        for encoding in ("utf-8-sig", "utf-16"):
            self.config.write_bytes(CONFIG.replace("\n", "\r\n").encode(encoding))
            self.assertIn("generation 1", self.out("status"))

    def test_mistakes_are_named_and_passwords_are_not(self):
        for text, cause in [
            ("", "setting: value"),
            ("shards: [a, a]", "listed twice"),
            ("shards: [../a]", "name must be"),
            ("shards: [a]\nplacment: hash", "line 2: unknown setting"),
            ("shards: [a]\ntimeout: 5", "such as 100ms"),
            ("shards: [{name: a, password:hunter2}]", "unknown setting"),
            ('shards: [{name: a, password: "hunter2\\q"}]', "not valid YAML"),
            ("shards: [{name: a, engine: mysql, host: 'u:hunter2@h', database: d}]", "no URL"),
            ("shards: [{name: a, password_env: NO_SUCH_VARIABLE}]", "not set"),
        ]:
            with self.subTest(text):
                self.config.write_text(text)
                message = self.error("init")
                self.assertIn(cause, message)
                self.assertNotIn("hunter2", message)
