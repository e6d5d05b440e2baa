"""Downloads from a mock of the hub, and the caches."""

import shutil
import signal
import subprocess

from mock_hub import COMMIT, Server, hub_answer
from support import FILES, FLOAT32, INT8, MODEL, SHELL, Case

FETCH = "SELECT embed_model('some/model:int8')"
CONTENTS = {name: (MODEL / name).read_bytes() for name in FILES if name != FLOAT32}


class Hub(Case):
    def setUp(self):
        super().setUp()
        self.store = self.enterContext(Server(lambda _, path: (200, {}, CONTENTS[path[1:]])))
        self.hub = self.enterContext(Server(hub_answer(CONTENTS, self.store)))
        self.environment = {
            "HOME": str(self.folder),
            "HF_ENDPOINT": self.hub.url + "/",
            "HF_TOKEN": "hf_secret\n",
        }
        self.kept = self.folder / ".cache/skerry/models/some/model"

    def test_downloads_once_with_a_notice_from_one_commit(self):
        first = self.shell(FETCH)
        self.assertEqual(first.stderr, "Downloading the model some/model:int8\n")
        self.assertEqual((self.kept / INT8).read_bytes(), CONTENTS[INT8])
        self.assertEqual({path.split("/")[4] for path in self.hub.paths[2:]}, {COMMIT})
        self.hub.paths.clear()
        again = self.shell(FETCH)
        self.assertEqual((again.stdout, again.stderr, self.hub.paths), (first.stdout, "", []))
        self.assertEqual(self.describe("some/model:int8"), self.describe(f"{MODEL}:int8"))

    def test_the_token_goes_to_the_hub_alone(self):
        self.lines(FETCH)
        self.assertEqual((self.hub.tokens, self.store.tokens), ({"Bearer hf_secret"}, {None}))

    def test_a_failed_transfer_leaves_no_weights_and_can_be_repeated(self):
        whole = CONTENTS[INT8]
        sound = self.store.answer
        for answer, words in [
            ((200, {}, whole[:-1] + b"?"), "does not have the SHA-256"),
            ((200, {}, whole[:1000]), "ended after 1000 of"),
            ((200, {"Content-Length": len(whole)}, whole[:1000]), "cannot download some/model"),
            ((200, {}, whole + b"?"), "is longer than"),
            ((503, {}, b"Busy"), "HTTP 503"),
            ((302, {"Location": "/again"}, b""), "redirects without end"),
            ((302, {"Location": (MODEL / INT8).as_uri()}, b""), '"file"'),
        ]:
            with self.subTest(words):
                self.store.answer = lambda *_, answer=answer: answer
                self.assert_fails(FETCH, words)
                self.assertEqual(list(self.kept.glob("onnx/*")), [])
        self.store.answer = sound
        self.assertEqual(self.describe("some/model:int8")["dimensions"], 384)

    def test_refusals_are_explained(self):
        self.assert_fails("SELECT embed('some/model', 'a')", f"it has no {FLOAT32}")
        for status, words in [(401, "set HF_TOKEN"), (404, "no such model"), (500, "HTTP 500")]:
            self.hub.answer = lambda *_, status=status: (status, {}, b"No")
            self.assertNotIn("secret", self.assert_fails("SELECT embed('other/model', 'a')", words))
        self.assertFalse((self.kept.parent.parent / "other").exists())

    def test_a_failing_statement_tries_once(self):
        self.hub.answer = lambda *_: (500, {}, b"")
        self.assert_fails("SELECT embed('some/model', value) FROM generate_series(1, 100)", "HTTP 500")
        self.assertEqual(len(self.hub.paths), 1)

    def test_a_killed_download_leaves_no_weights(self):
        self.store.answer = lambda *_: shell.kill()
        shell = subprocess.Popen([SHELL, ":memory:", FETCH], env=self.environment, stderr=subprocess.DEVNULL)
        self.assertEqual(shell.wait(), -signal.SIGKILL)
        self.assertEqual(list(self.kept.glob("onnx/*")), [])

    def test_offline(self):
        self.environment["HF_HUB_OFFLINE"] = "True"
        self.assert_fails(FETCH, "HF_HUB_OFFLINE forbids")
        self.assertEqual(self.hub.paths, [])

    def test_a_database_file_never_downloads(self):
        call = "embed('some/model:int8', 'a')"
        schema = f"""
            CREATE VIEW viewed AS SELECT {call};
            CREATE TABLE defaulted(a DEFAULT ({call}));
            CREATE TABLE checked(a CHECK ({call} IS NOT NULL));
            CREATE TABLE watched(a);
            CREATE TRIGGER watch AFTER INSERT ON watched BEGIN SELECT {call}; END;"""
        self.lines(schema, database="a.db")
        uses = ["SELECT length((SELECT * FROM viewed))"]
        uses += [f"INSERT INTO {table} DEFAULT VALUES" for table in ("defaulted", "checked", "watched")]
        for use in uses:
            with self.subTest(use):
                self.assert_fails(
                    use, f'may not fetch it. To download it, run: skerry :memory: "{FETCH}"', database="a.db"
                )
        self.assertEqual(self.hub.paths, [])
        self.lines(FETCH)
        self.assertEqual(self.lines(";".join(uses), database="a.db"), ["1536"])

    def test_no_odd_name_reaches_the_hub(self):
        for name in [
            "../model",
            "some/..",
            "some/../model",
            "/some",
            "some/model?x",
            "some/%2e%2e",
            "a--b/c",
            "model",
        ]:
            self.assert_fails(f"SELECT embed('{name}', 'a')", "neither a folder nor a hub's owner/name")
        self.assertEqual(self.hub.paths, [])

    def test_takes_a_model_from_the_cache_of_hugging_face(self):
        repository = self.folder / "hf/hub/models--some--model"
        self.variant(folder=repository / "snapshots" / COMMIT)
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(COMMIT)
        self.environment["HF_HOME"] = str(self.folder / "hf")
        self.assertEqual(self.describe("some/model:int8"), self.describe(f"{MODEL}:int8"))
        self.assertEqual((self.hub.paths, list(self.folder.rglob("*.optimized"))), ([], []))

    def test_the_optimized_graph_is_made_anew_when_damaged_or_stale(self):
        sql = "SELECT embed_model('some/model:int8'), hex(embed('some/model:int8', 'a'))"
        right = self.lines(sql)
        optimized = self.kept / f"{INT8}.optimized"
        whole = optimized.read_bytes()
        for damaged in (b"", whole[:1000] + bytes(len(whole) // 2) + whole[1000 + len(whole) // 2 :]):
            optimized.write_bytes(damaged)
            self.assertEqual(self.lines(sql), right)
            self.assertNotEqual(optimized.read_bytes(), damaged)
        optimized.unlink()
        optimized.mkdir()
        self.assertEqual(self.lines(sql), right)
        optimized.rmdir()
        optimized.write_bytes(whole)
        shutil.copy(MODEL / FLOAT32, self.kept / INT8)
        self.assertNotEqual(self.lines(sql), right)
        self.assertEqual(sorted((self.kept / "onnx").iterdir()), [self.kept / INT8, optimized])
