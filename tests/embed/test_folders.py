"""embed() in SQL, with models in folders that are whole, damaged or of other kinds."""

import shutil
from pathlib import Path

from support import FLOAT32, INT8, MODEL, SHELL, Case, tokenizer_with
from tiny_graph import TABLE, tiny_graph

SMALL = f"{MODEL}:int8"


class Sql(Case):
    def test_finds_by_meaning_through_an_index(self):
        sql = f"""
            CREATE TABLE docs(body TEXT, embedding VECTOR(384));
            CREATE INDEX near ON docs USING hnsw (embedding) WITH (metric='cosine');
            INSERT INTO docs(body) VALUES ('How to bake bread'), (NULL), ('A storm wrecked the ship'), (1844);
            UPDATE docs SET embedding = embed('{SMALL}', body);
            SELECT body FROM docs ORDER BY embedding <=> embed('{SMALL}', 'boat lost at sea') LIMIT 1;
            SELECT count(embedding), sum(embedding = embed('{SMALL}', '1844')) FROM docs;"""
        self.assertEqual(self.lines(sql), ["A storm wrecked the ship", "3|1"])

    def test_a_model_for_each_row(self):
        sql = f"""
            WITH models(name) AS (VALUES ('{SMALL}'), (NULL), ('{MODEL}'), ('{MODEL}:float32'))
            SELECT count(DISTINCT embed(name, 'a')), count(embed(name, 'a')) FROM models"""
        self.assertEqual(self.lines(sql), ["2|3"])

    def test_repeated_texts_are_computed_once(self):
        # Computing each would take minutes.
        sql = f"""SELECT count(DISTINCT embed('{SMALL}', printf('%.*c', 300 + value % 3, '!')))
            FROM generate_series(1, 20000)"""
        self.assertEqual(self.lines(sql), ["3"])

    def test_bad_arguments(self):
        self.assertEqual(
            self.lines("SELECT embed('x', NULL), embed_model(NULL), embed_tokens(NULL, 'a')"), ["||"]
        )
        self.assert_fails("SELECT embed(1, 'a')", "must be text")
        self.assert_fails("SELECT embed(':int8', 'a')", "name is empty")
        self.assert_fails("SELECT embed('a')", "wrong number of arguments")
        self.assert_fails(f"SELECT embed('{MODEL}:int4', 'a')", "may end in :int8")
        self.assert_fails("CREATE TABLE t(a, b AS (embed('x', a)))", "non-deterministic")

    def test_a_schema_uses_a_folder_only_after_the_connection_has(self):
        self.lines(f"CREATE VIEW v AS SELECT length(embed('{SMALL}', 'a'))", database="a.db")
        self.assert_fails("SELECT * FROM v", "only after the connection has", database="a.db")
        self.assertEqual(
            self.lines(f"SELECT embed_model('{SMALL}'); SELECT * FROM v", database="a.db")[1], "1536"
        )

    def test_without_the_module(self):
        (self.folder / "bin").mkdir()
        program = shutil.copy(Path(SHELL), self.folder / "bin")
        for model in (SMALL, "some/model"):
            self.assert_fails(
                f"SELECT embed('{model}', 'a')", "the onnx module is not installed", program=program
            )


class Folders(Case):
    def test_description(self):
        about = self.describe(SMALL)
        self.assertRegex(about.pop("fingerprint"), "^[0-9a-f]{16}$")
        self.assertEqual(about, {"dimensions": 384, "max_tokens": 512, "precision": "int8"})

    def test_a_relative_folder_wins_over_the_hub(self):
        self.variant({INT8: None, "model_int8.onnx": MODEL / INT8}, self.folder / "some/model")
        self.assertEqual(self.describe("some/model:int8"), self.describe(SMALL))

    def test_the_fingerprint_follows_all_that_shapes_a_vector(self):
        weights = bytearray((MODEL / INT8).read_bytes())
        weights[len(weights) // 4] ^= 1
        changes = [
            {},
            {INT8: bytes(weights)},
            {"tokenizer.json": tokenizer_with(normalizer=None)},
            {"1_Pooling/config.json": {"pooling_mode": "cls"}},
            {"sentence_bert_config.json": {"max_seq_length": 256}},
        ]
        models = [f"{self.variant(change)}:int8" for change in changes] + [MODEL]
        self.assertEqual(len({self.describe(model)["fingerprint"] for model in models}), len(models))

    def test_token_limits(self):
        for changes, limit in [
            ({"tokenizer_config.json": {"model_max_length": 1e30}}, 512),
            ({"tokenizer_config.json": b'\xef\xbb\xbf{"model_max_length": 64}\r\n'}, 64),
            ({"sentence_bert_config.json": {"max_seq_length": 9000}}, 512),
        ]:
            self.assertEqual(self.describe(f"{self.variant(changes)}:int8")["max_tokens"], limit)

    def test_other_graphs(self):
        def select(**options):
            folder = self.variant({FLOAT32: tiny_graph(**options), "onnx/table": TABLE})
            return f"SELECT vec_to_json(embed('{folder}', 'a'))"

        self.assertEqual(self.lines(select()), ["[0.6,0.8]"])
        self.assert_fails(select(takes=b"pixel_values"), "it takes pixel_values")
        self.assert_fails(select(gives=b"logits"), "it gives logits")
        self.assert_fails(select(table=bytes(len(TABLE))), "zero or not finite")
        (self.folder / "table").write_bytes(TABLE)
        for path in (b"table", bytes(self.folder / "table")):
            self.assert_fails(select(table_file=path), "not a whole ONNX model in one file")

    def test_faults_are_named(self):
        word_piece = tokenizer_with()["model"]
        stage = "sentence_transformers.models."
        for changes, words in [
            ({"tokenizer.json": None}, "has no tokenizer.json"),
            ({INT8: None}, f"has no {INT8}"),
            ({INT8: b""}, "not a whole ONNX model"),
            ({INT8: (MODEL / INT8).read_bytes()[:100000]}, "not a whole ONNX model"),
            ({INT8: b"version https://git-lfs.github.com/spec/v1\n"}, "git lfs pull"),
            ({INT8: MODEL}, "not a regular file"),
            ({"config.json": b"{"}, "config.json is not valid JSON"),
            ({"tokenizer.json": []}, "the model is missing"),
            ({"tokenizer.json": tokenizer_with(model={"type": "Unigram"})}, "the model is Unigram"),
            ({"tokenizer.json": tokenizer_with(normalizer={"type": "NFKC"})}, "the normalizer is NFKC"),
            ({"tokenizer.json": tokenizer_with(model=word_piece | {"vocab": {}})}, "lacks [UNK]"),
            (
                {"tokenizer.json": tokenizer_with(model=word_piece | {"vocab": {"[UNK]": -1}})},
                "no valid number",
            ),
            ({"tokenizer.json": tokenizer_with(model=word_piece | {"vocab": {"[UNK]": 99999}})}, "99999"),
            ({"1_Pooling/config.json": {"pooling_mode_max_tokens": True}}, "pooling by max_tokens"),
            ({"modules.json": [{"type": stage + "Dense"}]}, "the kind Dense"),
            ({"modules.json": [{"type": stage + "Pooling"}]}, "has no 1_Pooling/config.json"),
            ({"sentence_bert_config.json": {"max_seq_length": 2}}, "no room for text"),
        ]:
            with self.subTest(words):
                folder = self.variant(changes)
                self.assertIn(str(folder), self.assert_fails(f"SELECT embed('{folder}:int8', 'a')", words))
        self.assert_fails(f"SELECT embed('{self.variant({FLOAT32: None})}', 'a')", f"has no {FLOAT32}")
