"""The tools for notes, and the review of proposals."""

import json
import os
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from support import SHELL, Case

LAMP = """---
tags: [light]
date: 2020-05-01
aliases: [Lantern]
---
# Lamp

It burns paraffin. See [[fog]].
"""
FOG = "---\ndate: 2024-01-01\n---\n# Fog\n\nThe horn sounds, and paraffin runs low. [[nowhere]]\n"
MARK = "---\ngenerated: true\n---\n"


class NotesCase(Case):
    options = ()

    def setUp(self):
        super().setUp()
        self.notes = self.folder / "notes"
        (self.notes / "weather").mkdir(parents=True)
        (self.notes / "lamp.md").write_text(LAMP)
        (self.notes / "weather/fog.md").write_text(FOG)
        self.connect("--notes", self.notes, *self.options)

    def hits(self, query, **arguments):
        return [hit["path"] for hit in self.call("search", query=query, **arguments)["hits"]]

    def plant_links_to_outside(self):
        self.outside = self.folder / "outside"
        self.outside.mkdir()
        (self.outside / "secret.md").write_text("The password is albatross.\n")
        (self.notes / "out").symlink_to(self.outside)
        (self.notes / "secret.md").symlink_to(self.outside / "secret.md")


class Reading(NotesCase):
    options = ("--max-bytes", "4KB")

    def test_tools_are_listed_before_any_index_is_made(self):
        read_only = {name: tool.annotations.read_only_hint for name, tool in self.tools().items()}
        self.assertEqual(read_only, {"search": True, "read": True, "links": True, "propose": False})
        self.assertEqual(self.call("read", note="lamp.md")["text"], LAMP)
        self.assertFalse((self.notes / ".skerry").exists())
        self.assertIn("missing", self.skerry("mcp", "--notes", "missing", status=1))

    def test_search(self):
        hit = self.call("search", query="When does the horn sound?")["hits"][0]
        self.assertEqual((hit["path"], hit["date"]), ("weather/fog.md", "2024-01-01"))
        self.assertIn("The horn sounds", hit["passage"])
        self.assertEqual(self.hits("paraffin", as_of="2021-01-01"), ["lamp.md"])
        self.assertEqual(self.hits("paraffin", tags=["light"]), ["lamp.md"])
        self.refused("yesterday", "search", query="paraffin", as_of="yesterday")
        nothing = self.call("search", query="albatross")
        self.assertEqual((nothing["hits"], nothing["notices"][0]), ([], "No note is relevant to this."))
        (self.notes / "bird.md").write_text("An albatross came by.\n")
        self.assertEqual(self.hits("albatross"), ["bird.md"])

    def test_search_keeps_to_its_budget(self):
        for i in range(12):
            (self.notes / f"gull {i}.md").write_text(f"A gull, number {i}. " + "It flew over the rock. " * 20)
        small = self.call("search", query="gull", max_tokens=300)
        self.assertTrue(small["truncated"] and small["hits"] and len(self.text) < 300 * 5)
        large = self.call("search", query="gull", max_tokens=100_000)
        self.assertTrue(len(large["hits"]) > len(small["hits"]) and len(self.text) <= 4096)

    def test_a_passage_is_cut_around_its_match(self):
        lines = [f"On day {i} the *keeper* trimmed the lamp, für {i * 7} Schiffe." for i in range(20)]
        for place in (0, 7, 13, 20):
            for match in ("Two **walruses** came.", "<!-- walruses -->", "灯台" * 20 + "海象" + "灯台" * 20):
                text = [*lines[:place], match, *lines[place:]]
                (self.notes / "log.md").write_text("\n".join(text))
                word = "海象" if "海象" in match else "walrus"
                result = self.call("search", query=word, max_tokens=200)
                hit = result["hits"][0]
                self.assertTrue(result["truncated"])
                self.assertIn(word, hit["passage"])
                self.assertIn(hit["passage"].split("\n")[0], text[hit["line"] - 1])

    def test_the_folder_may_be_replaced(self):
        self.assertIn("weather/fog.md", self.hits("horn"))
        shutil.copytree(self.notes.rename(self.folder / "old"), self.notes)
        (self.notes / "lamp.md").write_text("A walrus.")
        self.assertEqual(self.call("read", note="lamp.md")["text"], "A walrus.")
        self.assertEqual(self.hits("walrus"), ["lamp.md"])
        shutil.rmtree(self.notes)
        self.refused("cannot open the folder", "search", query="walrus")
        self.notes.mkdir()
        (self.notes / "new.md").write_text("A walrus.")
        self.call("propose", path="a.md", content="x", reason="r")
        self.assertIn("create a.md", self.skerry("notes", "pending", self.notes))
        self.assertEqual(self.hits("walrus"), ["new.md"])

    def test_ways_to_name_a_note(self):
        for note in (
            "./lamp.md",
            "lamp#Heading",
            "lamp.md#Heading",
            "[[lamp|x]]",
            str(self.notes / "lamp.md"),
        ):
            for tool in ("read", "links"):
                self.assertEqual(self.call(tool, note=note)["path"], "lamp.md")
        for note in ("./../lamp.md", "[[../lamp|x]]", f"{self.notes}/../lamp.md"):
            self.refused("lamp", "read", note=note)

    def test_pages_add_up_to_the_note(self):
        text = "".join(f"line {i}\r\n" for i in range(700)) + 'é"\1' * 2000 + "\n\nend"
        (self.notes / "long.md").write_bytes(text.encode())
        pages, place = [], {}
        while place is not None:
            page = self.call("read", note="long.md", **place)
            self.assertLessEqual(len(self.text.encode()), 4096)
            pages.append(page["text"])
            place = page.get("next")
        self.assertEqual(("".join(pages), page["total_lines"], page["truncated"]), (text, 703, False))
        self.assertEqual(self.call("read", note="long.md", line=3, max_lines=1)["text"], "line 2\r\n")
        self.refused("has 703 lines", "read", note="long.md", line=704)
        (self.notes / "empty.md").touch()
        self.assertEqual(self.call("read", note="empty.md")["text"], "")
        (self.notes / "latin.md").write_bytes(b"caf\xe9")
        self.assertIn("not UTF-8", self.call("read", note="latin.md")["notices"][0])

    def test_links(self):
        self.assertEqual(self.call("read", note="Lantern")["path"], "lamp.md")
        links = self.call("links", note="fog")
        self.assertEqual(links["links"], [{"title": "nowhere", "broken": True}])
        self.assertEqual([link["path"] for link in links["backlinks"]], ["lamp.md"])
        self.refused("nowhere", "links", note="nowhere")
        (self.notes / "hub.md").write_text(" ".join(f"[[missing {i}]]" for i in range(200)))
        first = self.call("links", note="hub", limit=1000)
        rest = self.call("links", note="hub", limit=1000, **first["next"])
        self.assertEqual(len({link["title"] for link in first["links"] + rest["links"]}), 200)

    def test_nothing_outside_is_read(self):
        self.plant_links_to_outside()
        (self.notes / ".private.md").write_text("albatross")
        (self.notes / "keys.txt").write_text("albatross")
        os.mkfifo(self.notes / "pipe.md")
        outside = ["../outside/secret.md", str(self.outside / "secret.md"), "out/secret.md", "secret.md"]
        for note in [*outside, "secret", ".private.md", "keys.txt", "pipe.md"]:
            self.refused(note, "read", note=note)
            self.refused(note, "links", note=note)
        self.assertEqual(self.hits("albatross"), [])


class Proposals(NotesCase):
    def propose(self, path, content, reason="to keep it", **arguments):
        return self.call("propose", path=path, content=content, reason=reason, **arguments)["id"]

    def pending(self, *arguments, status=0):
        return self.skerry("notes", "pending", self.notes, *arguments, status=status)

    def audit(self):
        return [
            json.loads(line) for line in (self.notes / ".skerry-audit/log.jsonl").read_bytes().splitlines()
        ]

    def visible_files(self):
        return {path: data for path, data in self.files().items() if ".skerry" not in path.parts}

    def test_a_new_note_waits_for_acceptance(self):
        self.assertIn("No proposals", self.pending())
        before = self.visible_files()
        number = self.propose("birds/tern.md", "Terns nest here.\n")
        self.assertEqual(self.visible_files(), before)
        self.assertFalse((self.notes / "birds").exists())
        self.assertEqual(self.hits("terns"), [])
        self.assertRegex(self.pending("list"), f"{number} .* create birds/tern.md\n  Reason: to keep it\n")
        self.assertIn("+generated: true\n+---\n+Terns nest here.\n", self.pending("show", number))

        self.assertEqual(self.pending("accept", number), "Created birds/tern.md\n")
        self.assertEqual(
            self.files(self.notes / "birds"),
            {self.notes / "birds/tern.md": b"%sTerns nest here.\n" % MARK.encode()},
        )
        self.assertTrue(self.call("search", query="terns")["hits"][0]["generated"])
        self.assertIn("no proposal", self.pending("accept", number, status=1))
        [record] = self.audit()
        self.assertEqual((record["decision"], record["id"], record["previous"]), ("accepted", number, None))

    def test_the_mark_joins_any_front_matter(self):
        for i, (content, written) in enumerate(
            [
                ("---\ntitle: 'a: b' # c\n---\nx", "---\ntitle: 'a: b' # c\ngenerated: true\n---\nx"),
                ("---\r\ngenerated: no\r\na: |\r\n b\r\n---", "---\r\na: |\r\n b\r\ngenerated: true\r\n---"),
                ("\ufeff---\n---\nx", MARK + "x"),
                ("---\nonly a rule", MARK + "---\nonly a rule"),
                (MARK + "x", MARK + "x"),
            ]
        ):
            self.pending("accept", self.propose(f"{i}.md", content))
            self.assertEqual((self.notes / f"{i}.md").read_bytes().decode(), written)
        self.assertIn("\n generated: true", self.pending("show", self.propose("4.md", "still generated")))
        self.refused("line", "propose", path="a.md", content="---\na: [\n---\n", reason="r")
        self.refused("key: value", "propose", path="a.md", content="---\n{a: 1}\n---\n", reason="r")

    def test_a_replacement_keeps_the_mode_and_can_be_undone(self):
        lamp = self.notes / "lamp.md"
        lamp.chmod(0o640)
        content = LAMP.replace("paraffin", "oil")
        number = self.propose("lamp.md", content, version=self.call("read", note="lamp.md")["version"])
        self.assertIn("@@ -5,4 +5,4 @@\n ---\n # Lamp\n \n-It burns paraffin.", self.pending("show", number))
        self.pending("accept", number)
        self.assertEqual((lamp.read_text(), lamp.stat().st_mode & 0o777), (content, 0o640))
        shutil.rmtree(self.notes / ".skerry")
        self.assertEqual(self.audit()[0]["previous"], LAMP)
        self.assertEqual((self.notes / ".skerry-audit/log.jsonl").stat().st_mode & 0o777, 0o600)

    def test_git_ignores_all_but_the_notes(self):
        self.pending("reject", self.propose("a.md", "x"))
        self.assertEqual(len(self.audit()), 1)
        subprocess.run(["git", "init", "-q"], cwd=self.notes, check=True)
        untracked = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=self.notes)
        self.assertEqual(untracked.split(), [b"lamp.md", b"weather/fog.md"])

    def test_a_name_that_links_cannot_tell_from_another(self):
        for path in ("Lamp.md", "lamp.markdown", "\uff4camp.md"):
            self.refused("from lamp.md, which exists", "propose", path=path, content="x", reason="r")
        self.refused("from weather/fog.md", "propose", path="Weather/Fog.md", content="x", reason="r")
        first, second = self.propose("weather/lamp.md", "x"), self.propose("weather/Lamp.md", "x")
        self.pending("accept", first)
        self.assertIn("from weather/lamp.md", self.pending("accept", second, status=1))

    def test_git_can_apply_the_diff(self):
        choose = random.Random(1)
        for ending in ("", "\n", "", "\n"):
            old = [f"{choose.randrange(9)}\n" for _ in range(120)]
            new = "".join(choose.choices([line, "", line + "new\n"], [20, 1, 1])[0] for line in old)
            (self.notes / "list.md").write_text("".join(old))
            diff = self.pending("show", self.propose("list.md", new + "end" + ending))
            self.assertLess(diff.count("\n-"), 20)
            subprocess.run(["git", "apply", "-p0"], input=diff.encode(), cwd=self.notes, check=True)
            self.assertEqual((self.notes / "list.md").read_text(), new + "end" + ending)

    def test_nothing_is_lost_to_a_stale_proposal(self):
        version = self.call("read", note="lamp.md")["version"]
        events = {"lamp.md": "changed", "new.md": "appeared", "weather/fog.md": "been removed"}
        numbers = {path: self.propose(path, "the agent's") for path in events}
        (self.notes / "lamp.md").write_text("the user's")
        (self.notes / "new.md").write_text("the user's")
        (self.notes / "weather/fog.md").unlink()
        before = self.files()
        for path, event in events.items():
            self.assertIn(f"{path} has {event}", self.pending("accept", numbers[path], status=1))
        self.assertEqual(self.files(), before)
        self.assertEqual(self.pending().count("Cannot be accepted"), 3)
        self.refused("read it again", "propose", path="lamp.md", content="x", reason="r", version=version)

    def test_one_of_several_accepts_wins(self):
        numbers = [self.propose("lamp.md", f"version {i}") for i in range(3)] * 2

        def accept(number):
            return subprocess.run(
                [SHELL, "notes", "pending", self.notes, "accept", number], capture_output=True
            )

        with ThreadPoolExecutor(len(numbers)) as pool:
            statuses = [result.returncode for result in pool.map(accept, numbers)]
        self.assertEqual(sorted(statuses), [0, 1, 1, 1, 1, 1])
        self.assertEqual(
            [record["content"] for record in self.audit()], [(self.notes / "lamp.md").read_text()]
        )

    def test_rejecting_is_logged_even_after_damage(self):
        sound, damaged = self.propose("a.md", "x", reason='"a"\nb'), self.propose("b.md", "x")
        (self.notes / f".skerry/pending/{damaged}.json").write_text("{")
        log = self.notes / ".skerry-audit/log.jsonl"
        log.parent.mkdir()
        log.write_text('{"time": "cut sho')
        self.assertIn("damaged", self.pending())
        self.assertIn("damaged", self.pending("accept", damaged, status=1))
        for number in (sound, damaged):
            self.pending("reject", number)
        records = [json.loads(line) for line in log.read_text().splitlines()[1:]]
        self.assertEqual(
            [(r["decision"], r["id"]) for r in records], [("rejected", sound), ("rejected", damaged)]
        )
        self.assertEqual(records[0]["reason"], '"a"\nb')
        self.assertIn("No proposals", self.pending())
        self.assertFalse((self.notes / "a.md").exists())

    def test_the_review_hides_nothing(self):
        number = self.propose(
            "a.md", "a\x1b[2Kb\rc\u202ed\U000e0041\x9b\n", reason="fine\n+++ other.md\x1b[8m"
        )
        shown = self.pending("show", number)
        self.assertIn("+a␛[2Kb␍c<U+202E>d<U+E0041>\ufffd\n", shown)
        self.assertIn("Reason: fine +++ other.md␛[8m\n", shown)

    def test_nothing_outside_is_written(self):
        late = self.propose("out/late.md", "x")
        edited = self.propose("edited.md", "x")
        self.plant_links_to_outside()
        before = self.files(self.outside)
        for words, path in [
            ("out of the folder", "../outside/a.md"),
            ("relative", str(self.outside / "a.md")),
            ("symbolic link", "out/a.md"),
            ("symbolic link", "secret.md"),
            ("not a regular file", "lamp.md/a.md"),
            ("hidden", ".skerry/pending/a.md"),
            (".md", "run.sh"),
            ("control character", "a\n.md"),
            ("control character", "a.sh\0.md"),
        ]:
            self.refused(words, "propose", path=path, content="x", reason="r")
        self.assertIn("symbolic link", self.pending("accept", late, status=1))
        self.assertIn("no proposal", self.pending("reject", "../../lamp", status=1))
        file = self.notes / f".skerry/pending/{edited}.json"
        file.write_text(file.read_text().replace("edited.md", "../outside/a.md"))
        self.assertIn("out of the folder", self.pending("accept", edited, status=1))
        (self.notes / ".skerry-audit").symlink_to(self.outside)
        self.assertIn("audit", self.pending("accept", self.propose("unlogged.md", "x"), status=1))
        (self.notes / ".skerry-audit").unlink()
        (self.notes / ".skerry-audit").mkdir()
        (self.notes / ".skerry-audit/log.jsonl").symlink_to(self.outside / "secret.md")
        self.assertIn("audit", self.pending("accept", self.propose("unlogged.md", "x"), status=1))
        self.assertEqual([*self.notes.glob("unlogged.md"), *self.notes.glob(".skerry-draft*")], [])
        self.assertEqual(self.files(self.outside), before)

    def test_limits(self):
        self.refused("the limit is", "propose", path="a.md", content="x" * 600_000, reason="r")
        self.refused("the limit is", "propose", path="a.md", content="x", reason="r" * 2000)
        self.refused("at most", "propose", path=f"new/{'a' * 300}.md", content="x", reason="r")
        self.refused("reason is empty", "propose", path="a.md", content="x", reason=" ")
        self.refused("content is empty", "propose", path="lamp.md", content="", reason="r")
        self.refused("already has", "propose", path="lamp.md", content=LAMP, reason="r")
        (self.notes / "latin.md").write_bytes(b"caf\xe9")
        self.refused("UTF-8", "propose", path="latin.md", content="x", reason="r")
        first = self.notes / f".skerry/pending/{self.propose('a.md', 'x')}.json"
        for i in range(99):
            shutil.copy(first, first.with_stem(f"{i:08x}"))
        self.refused("100 proposals are pending", "propose", path="a.md", content="x", reason="r")
