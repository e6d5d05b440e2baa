"""The tools for a database."""

import struct

from support import ENDLESS, Case

SAMPLE = """
CREATE TABLE docs(id INTEGER PRIMARY KEY, title TEXT, body TEXT, year INT, embedding VECTOR(2));
CREATE INDEX docs_text ON docs USING fts (title, body);
CREATE INDEX docs_near ON docs USING hnsw (embedding) WITH (metric='cosine');
INSERT INTO docs VALUES (1, 'Lamp', 'the lamp burns oil', 1850, '[10, 0]'),
  (2, 'Fog', 'a horn sounds in fog, and the lamp is lit', 1900, '[1, 1]'),
  (3, 'Gale', 'wind and waves', 1950, '[0, 0.1]'), (4, 'Calm', 'nothing happened', 2000, NULL);
CREATE VIEW titles AS SELECT title FROM docs;
"""


class DatabaseCase(Case):
    def serve(self, *options, script=SAMPLE):
        self.skerry("sample.db", script)
        self.connect("sample.db", *options)

    def rows(self, sql, **arguments):
        return self.call("query", sql=sql, **arguments)["rows"]

    def found(self, tool, **arguments):
        return [row[0] for row in self.call(tool, **arguments)["rows"]]


class Queries(DatabaseCase):
    def test_schema(self):
        self.serve()
        rows = self.call("schema")["rows"]
        self.assertEqual([row[1] for row in rows], ["docs", "docs_near", "docs_text", "titles"])
        self.assertIn("embedding VECTOR(2)", rows[0][2])
        self.assertEqual(self.call("schema", table="DOCS", offset=1)["rows"], rows[1:3])
        self.refused("no table or view named none", "schema", table="none")

    def test_every_value_is_exact_json(self):
        self.serve()
        values = [None, -5, 0.1, 1e300, 'é\0"\n😀', 2**53 - 1, {"blob": "00ff"}, {"blob": ""}]
        values += [{"integer": str(-(2**63))}, {"integer": str(2**53)}, {"real": "-Infinity"}]
        result = self.call("query", sql="SELECT " + ", ".join(["? AS a"] * len(values)), params=values)
        self.assertEqual(result, {"columns": ["a"] * len(values), "rows": [values], "truncated": False})
        self.assertEqual(self.rows("SELECT embedding FROM docs WHERE id > 2"), [[[0, 0.1]], [None]])
        not_a_number = struct.pack("<f", float("nan")).hex()
        mixed = f"SELECT embedding FROM docs WHERE id = 1 UNION ALL SELECT x'{not_a_number}'"
        self.assertEqual(self.rows(mixed)[1], [{"blob": not_a_number}])
        result = self.call("query", sql="SELECT CAST(x'61ff' AS TEXT)")
        self.assertEqual(result["rows"], [["aÿ"]])
        self.assertIn("not UTF-8", result["notices"][0])

    def test_parameters_and_errors(self):
        self.serve()
        self.assertEqual(self.rows("SELECT :a, @b, :a", params={"a": True, "@b": "'; --"}), [[1, "'; --", 1]])
        self.assertEqual(self.rows("SELECT vec_length(?); -- done", params=[[1, 2, 3]]), [[3]])
        self.refused("has 2 parameters, and params has 1", "query", sql="SELECT ?, ?", params=[1])
        self.refused("no value for :b", "query", sql="SELECT :b", params={"a": 1})
        self.refused("has no parameters", "query", sql="SELECT 1", params=[1])
        self.refused("a value in params", "query", sql="SELECT ?", params=[{"blob": "zz"}])
        self.refused("nope\n  SELECT nope FROM docs\n         ^", "query", sql="SELECT nope FROM docs")
        self.refused("zero byte", "query", sql="SELECT id FROM docs\0 WHERE id = 1")
        self.refused("no statement", "query", sql="-- nothing")
        self.refused("only the last statement", "query", sql="SELECT 1; SELECT 2")

    def test_bounds(self):
        self.serve("--max-bytes", "8KB")
        endless_rows = ENDLESS.replace("count(*)", "i")
        result = self.call("query", sql=endless_rows)
        self.assertEqual((len(result["rows"]), result["truncated"]), (100, True))
        self.assertFalse(self.call("query", sql="SELECT id FROM docs", limit=4)["truncated"])
        result = self.call("query", sql=endless_rows, limit=10000)
        self.assertIn("8192 bytes", result["notices"][0])
        self.assertTrue(7000 < len(self.text) <= 8192)

        sql = "SELECT ?, zeroblob(9), embedding FROM docs WHERE id = 3"
        result = self.call("query", sql=sql, params=["ééé"], max_cell_bytes=5)
        cut = [{"text": "éé", "bytes": 6}, {"blob": "0000", "bytes": 9}, {"vector": [0], "dimensions": 2}]
        self.assertEqual((result["rows"], result["truncated"]), ([cut], True))
        [row] = self.rows("SELECT " + ", ".join(["?1"] * 20), params=["\1" * 100_000])
        self.assertTrue(len(row) == 20 and len(self.text) <= 8192)
        self.refused("fewer columns", "query", sql="SELECT " + ", ".join(["1.23456789"] * 1000))

    def test_sees_other_writers_after_a_cut_result(self):
        self.serve()
        self.assertEqual(self.rows("SELECT id FROM docs", limit=1), [[1]])
        self.skerry("sample.db", "DELETE FROM docs WHERE id = 1")
        self.assertEqual(self.rows("SELECT id FROM docs", limit=1), [[2]])


class Guards(DatabaseCase):
    def check_confined(self, words_for_copy):
        self.skerry("other.db", "CREATE TABLE secret(x)")
        (self.folder / "secret.csv").write_text("a\n1\n")
        before = set(self.files())
        for words, sql in [
            ("ATTACH", "ATTACH 'other.db' AS other"),
            ("ATTACH", "ATTACH 'oth' || 'er.db' AS other"),
            ("VACUUM", "VACUUM INTO 'copy.db'"),
            (words_for_copy, "COPY docs TO 'docs.csv'"),
            ("file", "COPY docs FROM 'secret.csv'"),
            ("file", "SELECT * FROM read_csv('secret.csv')"),
            ("secret.csv", "SELECT * FROM 'secret.csv'"),
            ("not set", "PRAGMA spill_folder = '.'"),
            ("not set", "PRAGMA Memory_Limit = '1TB'"),
            ("not set", "PRAGMA main.foreign_keys(0)"),
            ("one transaction", "BEGIN"),
            ("one transaction", "SAVEPOINT a"),
        ]:
            self.refused(words, "query", sql=sql)
        self.assertEqual(set(self.files()), before)
        self.assertEqual(len(self.rows("PRAGMA table_info(docs)")), 5)
        self.assertEqual(self.rows("PRAGMA foreign_keys"), [[1]])

    def test_read_only(self):
        self.serve()
        self.assertTrue(self.tools()["query"].annotations.read_only_hint)
        before = (self.folder / "sample.db").read_bytes()
        for sql in [
            "DELETE FROM docs",
            "WITH a AS (SELECT 1) UPDATE docs SET year = 0 RETURNING id",
            "REPLACE INTO docs(id) VALUES (1)",
            "CREATE TEMP TABLE docs(x)",
            "DROP VIEW titles",
            "ANALYZE",
            "PRAGMA user_version = 5",
            "PRAGMA wal_checkpoint",
        ]:
            self.refused("without --write", "query", sql=sql)
        self.check_confined("read-only")
        self.assertEqual((self.folder / "sample.db").read_bytes(), before)

    def test_a_call_writes_all_or_nothing(self):
        self.serve("--write")
        self.check_confined("file")
        script = "CREATE TABLE t(x UNIQUE); INSERT INTO t VALUES (:x), (2); SELECT sum(x) FROM t"
        self.refused("UNIQUE", "query", sql=script, params={"x": 2})
        result = self.call("query", sql=script, params={"x": 1})
        self.assertEqual((result["rows"], result["changes"]), ([[3]], 2))
        self.refused("UNIQUE", "query", sql="INSERT OR FAIL INTO t VALUES (3), (1)")
        self.refused("UNIQUE", "query", sql="INSERT OR ROLLBACK INTO t VALUES (3), (1)")
        self.refused("one transaction", "query", sql="DELETE FROM t; COMMIT")
        result = self.call("query", sql="UPDATE t SET x = x * 10 RETURNING x", limit=1)
        self.assertEqual((result["rows"], result["changes"]), ([[10]], 2))
        self.assertEqual(self.skerry("sample.db", "INSERT INTO t VALUES (5); SELECT sum(x) FROM t"), "35\n")

    def test_time_limit(self):
        self.serve("--write", "--timeout", "0.5")
        self.refused("time limit of 500 ms", "query", sql="DELETE FROM docs; " + ENDLESS)
        self.assertEqual(self.skerry("sample.db", "BEGIN IMMEDIATE; SELECT count(*) FROM docs"), "4\n")


class Searches(DatabaseCase):
    def test_text(self):
        self.serve()
        result = self.call("text_search", query="What's a \"lamp (NOT* -x?")
        self.assertEqual(result["columns"], ["id", "title", "body", "year", "snippet", "score"])
        self.assertCountEqual([row[0] for row in result["rows"]], [1, 2])
        self.assertEqual(self.found("text_search", query="lamp"), [1, 2])
        self.assertEqual(self.found("text_search", query="?!"), [])
        self.assertEqual(self.found("text_search", query="lamp", text_column="title"), [1])
        self.assertEqual(
            self.found("text_search", query="lamp", where="year > ? -- late", params=[1850]), [2]
        )
        self.assertEqual(self.found("text_search", query="oil", where="year = 1900 OR year = 1850"), [1])
        [row] = self.call("text_search", query="oil", columns=["Year"])["rows"]
        self.assertEqual(row[:2], [1850, "the lamp burns [oil]"])
        self.refused("id, title, body, year, embedding", "text_search", query="a", columns=["none"])
        self.refused("no ?NUMBER", "text_search", query="a", where="year > ?1", params=[1])
        self.refused("one condition", "text_search", query="a", where="1); DELETE FROM docs WHERE (1")

    def test_vectors(self):
        self.serve()
        result = self.call("vector_search", vector=[1, 0])
        self.assertEqual(result["columns"], ["id", "title", "body", "year", "distance"])
        self.assertEqual([(row[0], round(row[-1], 2)) for row in result["rows"]], [(1, 0), (2, 0.29), (3, 1)])
        self.assertEqual(self.found("vector_search", vector=[1, 0], metric="l2", limit=2), [2, 3])
        self.assertEqual(self.found("vector_search", vector=[1, 0], where="id > :id", params={"id": 2}), [3])
        self.refused("dimension", "vector_search", vector=[1, 2, 3])
        self.refused("metric must be", "vector_search", vector=[1, 0], metric="near")
        self.refused("give a vector", "vector_search", query="lamp")

    def test_hybrid(self):
        self.serve()
        self.assertEqual(self.found("hybrid_search", query="fog?", vector=[1, 0]), [2, 1, 3])
        self.assertIn(4, self.found("hybrid_search", query="calm", vector=[1, 0]))

    def test_odd_names_and_choices(self):
        name = '"using ""fts"", (x)"'
        script = f"""{SAMPLE}
        CREATE TABLE {name}("a b", score, "metric" VECTOR(1), other VECTOR(1));
        CREATE INDEX "using" ON {name} USING FTS ([a b]);
        CREATE INDEX scores ON {name} USING fts (score);
        CREATE INDEX near ON {name} USING hnsw ("metric") WITH (m = 8, METRIC = Dot);
        INSERT INTO {name} VALUES ('one', 'two', '[1]', '[1]'), ('two', 'one', '[5]', '[5]');
        CREATE TABLE plain(fts, vectors);"""
        self.serve(script=script)
        table = 'using "fts", (x)'
        self.refused(f"docs, {table}", "text_search", query="one")
        self.refused(f"docs, {table}", "vector_search", vector=[1], table="plain")
        self.refused("a b, score", "text_search", query="one", table=table)
        self.assertEqual(self.found("text_search", query="one", table=table, text_column="score"), [2])
        self.assertEqual(self.found("vector_search", vector=[1], table=table), [2, 1])
        self.assertEqual(self.found("vector_search", vector=[1], table=table, vector_column="other"), [1, 2])

    def test_a_column_with_its_tables_name(self):
        self.serve(
            script="""CREATE TABLE note(note, title); CREATE INDEX words ON note USING fts (note, title);
            INSERT INTO note VALUES ('a', 'b')"""
        )
        self.assertEqual(self.found("text_search", query="b"), [1])

    def test_unstored_text_and_vectors_of_bytes(self):
        self.serve(
            script="""CREATE TABLE t(id INTEGER PRIMARY KEY, body, v VECTOR_INT8(2));
            CREATE INDEX words ON t USING fts (body) WITH (content=false);
            INSERT INTO t VALUES (1, 'lamp', '[1, 0]'), (2, 'fog', '[0, 1]')"""
        )
        result = self.call("hybrid_search", query="fog", vector=[0, 1])
        self.assertEqual((result["columns"], result["rows"][0][0]), (["id", "score"], 2))
        self.assertEqual(self.rows("SELECT v FROM t"), self.rows("SELECT CAST(v AS BLOB) FROM t"))

    def test_nothing_to_search(self):
        self.serve(script="CREATE TABLE t(x)")
        self.refused("no table has an index USING fts", "text_search", query="a")
        self.refused("no table has a VECTOR column", "vector_search", vector=[1])
