"""JSON-RPC, versions and the command line."""

import json
import subprocess

import anyio
import jsonschema
from mcp import MCPError
from support import ENDLESS, SHELL, Case, strict_json

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def query(number, sql):
    return request(number, "tools/call", name="query", arguments={"sql": sql})


def cancellation(number):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}}


def as_line(message):
    return (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"


class WithTheSdk(Case):
    def check_session(self, mode, version):
        self.connect(":memory:", "--write", mode=mode)
        self.assertEqual(self.client.protocol_version, version)
        self.assertEqual(self.client.server_info.name, "skerry")
        self.assertIn("schema", self.client.instructions)
        tools = self.tools()
        self.assertEqual(list(tools), ["schema", "query", "text_search", "vector_search", "hybrid_search"])
        for tool in tools.values():
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)
            self.assertEqual(tool.annotations.read_only_hint, tool.name != "query")
        self.assertEqual(self.call("query", sql="SELECT 1 AS one")["rows"], [[1]])

    def test_stateless_version(self):
        self.check_session("auto", "2026-07-28")

    def test_handshake(self):
        self.check_session("legacy", "2025-11-25")

    def test_faulty_calls_say_how_to_mend_them(self):
        self.connect(":memory:", "--write")
        self.refused("sql is missing", "query")
        self.refused("takes sql, params", "query", statement="SELECT 1")
        self.refused("sql must be a string, not 5", "query", sql=5)
        for limit in (0, -1, 1.5, "3", 10**30):
            self.refused("limit must be an integer from 1 to 10000", "query", sql="SELECT 1", limit=limit)
        self.refused("array of numbers", "vector_search", vector=["1"])
        self.refused("array of strings", "text_search", query="a", columns="id")
        self.assertEqual(self.call("query", sql="SELECT 1", limit=None)["rows"], [[1]])
        with self.assertRaisesRegex(MCPError, "the tools are schema, query"):
            self.call("drop")

    def test_an_abandoned_call_frees_the_server(self):
        async def abandon():
            with anyio.move_on_after(0.1):
                await self.client.call_tool("query", {"sql": ENDLESS})

        self.connect(":memory:", "--write", "--timeout", "600")
        self.portal.call(abandon)
        self.assertEqual(self.call("query", sql="SELECT 2")["rows"], [[2]])


class WithPipes(Case):
    def exchange(self, *messages):
        """Sends them all, and returns every line of the output once the server has ended."""
        result = subprocess.run(
            [SHELL, "mcp", ":memory:", "--write", "--timeout", "600"],
            input=b"".join(map(as_line, messages)).removesuffix(b"\n"),
            capture_output=True,
            timeout=60,
        )
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return [strict_json(line.decode()) for line in result.stdout.splitlines()]

    def test_versions(self):
        known = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
        replies = self.exchange(*(request(1, "initialize", protocolVersion=v) for v in [*known, "2099"]))
        self.assertEqual([reply["result"]["protocolVersion"] for reply in replies], [*known, known[-1]])
        [reply] = self.exchange(request(1, "tools/list", _meta={VERSION_KEY: "2099", CAPABILITIES_KEY: {}}))
        self.assertEqual(reply["error"]["code"], -32022)
        self.assertEqual(reply["error"]["data"], {"supported": ["2026-07-28"], "requested": "2099"})

    def test_malformed_messages_are_answered(self):
        start = b'{"jsonrpc": "2.0", "id": 7, "method": "ping", "params": {"a": '
        cases = [
            (b"hello", None, -32700),
            (start, None, -32700),
            (start + b'"\xff"}}', None, -32700),
            (b"5", None, -32600),
            (b"[]", None, -32600),
            ({"id": 7, "method": "ping"}, 7, -32600),
            ({"jsonrpc": "2.0", "id": 7, "method": 5}, 7, -32600),
            (request(None, "ping"), None, -32600),
            (request([1], "ping"), None, -32600),
            (start + b"1e999}}", 7, -32600),
            (start + b"[" * 100_000 + b"]" * 100_000 + b"}}", 7, -32600),
            (start + b'"' + b"x" * 5_000_000 + b'"}}', 7, -32600),
            (request("a", "resources/list"), "a", -32601),
            (request(7, "initialize"), 7, -32602),
            (request(7, "server/discover"), 7, -32602),
            (request(7, "tools/list", _meta={VERSION_KEY: "2026-07-28"}), 7, -32602),
            (request(7, "tools/call"), 7, -32602),
            (request(7, "tools/call", name="query", arguments=[]), 7, -32602),
            ({"jsonrpc": "2.0", "id": 7, "method": "ping", "params": 5}, 7, -32602),
        ]
        *replies, last = self.exchange(*(case[0] for case in cases), request(8, "ping", a='"[' * 100))
        self.assertEqual([(r["id"], r["error"]["code"]) for r in replies], [case[1:] for case in cases])
        self.assertEqual(last, {"jsonrpc": "2.0", "id": 8, "result": {}})

    def test_only_requests_are_answered(self):
        notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        response = {"jsonrpc": "2.0", "id": 1, "result": {}}
        self.assertEqual(
            self.exchange(b"", b" \r", notification, response, cancellation(9), [notification]), []
        )

    def test_batch(self):
        [replies] = self.exchange([query(1, "SELECT 1"), request(2, "ping"), cancellation(9), 5])
        self.assertCountEqual([reply["id"] for reply in replies], [1, 2, None])

    def test_calls_are_finished_in_order_after_the_input_ends(self):
        replies = self.exchange(*(query(i, f"SELECT {i}") for i in range(300)))
        self.assertEqual([r["result"]["structuredContent"]["rows"][0][0] for r in replies], list(range(300)))

    def test_pings_pass_a_running_call_and_cancelled_calls_get_no_reply(self):
        calls = [query(1, ENDLESS), query("1", ENDLESS), query(3, "SELECT 3"), request(4, "ping")]
        replies = self.exchange(*calls, cancellation("1"), cancellation(1))
        self.assertEqual([reply["id"] for reply in replies], [4, 3])


class CommandLine(Case):
    def test_usage(self):
        self.assertIn("--notes FOLDER", self.skerry("mcp", "--help"))
        for words, *arguments in [
            ("name one database",),
            ("name one database", "a.db", "--notes", "."),
            ("--write is for a database", "--notes", ".", "--write"),
            ("no option --wirte", "a.db", "--wirte"),
            ("no option --write=no", "a.db", "--write=no"),
            ("needs a value", "a.db", "--timeout"),
            ("takes seconds", "a.db", "--timeout", "nan"),
            ("from 4KB", "a.db", "--max-bytes=10"),
        ]:
            self.assertIn(words, self.skerry("mcp", *arguments, status=2))

    def test_only_write_creates_a_database(self):
        self.assertIn("new.db", self.skerry("mcp", "new.db", status=1))
        self.assertEqual(self.files(), {})
        self.skerry("mcp", "new.db", "--write")
        self.assertEqual(list(self.files()), [self.folder / "new.db"])
