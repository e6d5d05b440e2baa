"""What is read from a note's Markdown and front matter."""

from support import NotesTest

FULL = """---
title: Harbour dues
aliases: [Mooring fees, Berth charges]
tags: [money/boats, Admin]
type: invoice
date: 2024-03-09T10:00:00
skipper: "[[Ingrid]]"
---
Paid in *full* at the café. #paid `#code` and [the form](forms/Form%201.md#top).
"""


class Reading(NotesTest):
    def test_front_matter_and_inline_tags(self):
        self.write({"a.md": FULL, "Ingrid.md": "", "forms/Form 1.md": ""})
        hit = self.search("berth charges")[0]
        shown = [hit[key] for key in ("path", "title", "type", "date", "generated")]
        self.assertEqual(shown, ["a.md", "Harbour dues", "invoice", "2024-03-09", False])
        self.assertIn("Paid in full at the café", hit["snippet"])
        for tag in ("money", "money/boats", "admin", "#paid"):
            self.assertEqual(self.paths("dues", "--tag", tag), ["a.md"], tag)
        for tag in ("boats", "mon", "code"):
            self.assertEqual(self.paths("dues", "--tag", tag), [], tag)
        self.assertEqual(self.paths("dues", "--tag", "paid", "--tag", "other"), [])
        self.assertEqual(self.links("Mooring fees"), ["Ingrid.md", "forms/Form 1.md"])

    def test_files_as_editors_save_them(self):
        self.write({"a.md": FULL})
        clean = self.search("cafe")
        for name, text in {
            "CRLF": FULL.replace("\n", "\r\n"),
            "CR": FULL.replace("\n", "\r"),
            "byte order mark": "\ufeff" + FULL,
            "blanks after the dashes": FULL.replace("---\n", "--- \n"),
            "no last line end": FULL.rstrip(),
            "capitals": FULL.replace("title:", "Title:").replace("date:", "Created:"),
            "slashes": FULL.replace("2024-03-09T10:00:00", "2024/3/9"),
            "a link without quotes": FULL.replace('"[[Ingrid]]"', "[[Ingrid]]"),
        }.items():
            self.write({"a.md": text})
            self.assertEqual(self.search("cafe"), clean, name)

    def test_titles(self):
        self.write({
            "one.md": "# Heading\nkelp",
            "two.md": "kelp\n# First\n# Second",
            "three.md": "```\n# code\n```\nkelp",
            "four.markdown": "Underlined\n===\nkelp",
        })  # fmt: skip
        titles = {hit["path"]: hit["title"] for hit in self.search("kelp")}
        wanted = {"one.md": "Heading", "two.md": "two", "three.md": "three", "four.markdown": "Underlined"}
        self.assertEqual(titles, wanted)
        self.assertEqual(self.paths("one"), ["one.md"])

    def test_broken_front_matter_is_reported_and_costs_only_its_key(self):
        self.write({
            "a.md": "---\ntags: [kept]\ntitle: Tides: a guide\n---\nneap",
            "b.md": "---\ntitle: open\nspring",
            "c.md": "---\ndate: 01/02/2024\n---\nebb",
            "d.md": "---\ncreated: {{date}}\n---\nflood",
        })  # fmt: skip
        warnings = self.notes("index").stderr
        for expected in ("a.md:3: broken front matter", "b.md:1: the front matter has no", "c.md:2: date is"):
            self.assertIn(expected, warnings)
        self.assertEqual([p["path"] for p in self.json("doctor")["problems"]], ["a.md", "b.md", "c.md"])
        self.assertEqual(self.search("neap", "--tag", "kept")[0]["title"], "Tides: a guide")
        self.assertEqual(self.paths("spring"), ["b.md"])
        self.assertIsNone(self.search("ebb")[0]["date"])

    def test_other_encodings_are_named(self):
        self.write({"wide.md": "gannet".encode("utf-16"), "old.md": "puffin\ncafé".encode("cp1252")})
        warnings = self.notes("index").stderr
        self.assertIn("wide.md: it holds a zero byte", warnings)
        self.assertIn("old.md:2: some letters are not UTF-8", warnings)
        self.assertEqual(self.paths("puffin"), ["old.md"])

    def test_a_long_note_is_split_by_heading(self):
        filler = "The keeper trimmed the lamp and wrote the log.\n" * 20
        self.write({"a.md": f"# Light\n## Lens\n{filler}## Foghorn\nIt runs on paraffin.\n{filler}"})
        self.assertIn("1 note in 2 passages", self.notes("index").stdout)
        (hit,) = self.search("paraffin")
        self.assertEqual(hit["line"], 23)
        self.assertIn("paraffin", hit["snippet"])

    def test_the_end_of_one_long_line_is_found(self):
        self.write({"a.md": "wave " * 20000 + "cormorant", "b.md": "波" * 5000 + "灯台"})
        self.assertIn("cormorant", self.search("cormorant")[0]["snippet"])
        self.assertEqual(self.paths("灯台"), ["b.md"])

    def test_sizes_and_shapes_past_real_use(self):
        aliases = "".join(f"k{i}: &k{i} [*k{i - 1}, *k{i - 1}]\n" for i in range(1, 60))
        self.write({
            "large.md": "x" * (16 << 20 | 1),
            "lists.md": "- " * 50000 + "tern" + "\n" * 50000,
            "aliases.md": f"---\nk0: &k0 a\n{aliases}---\ntern",
            "brackets.md": "---\na: " + "[" * 300 + "\n---\ntern " + "[[a" * 20000,
        })  # fmt: skip
        self.assertIn("larger than the 16 MB", self.notes("index").stderr)
        self.assertEqual(sorted(self.paths("tern")), ["aliases.md", "brackets.md", "lists.md"])

    def test_text_stays_text(self):
        self.write({"a\n b.md": '---\ntitle: "x\\n 2. forged"\n---\nskua \x1b[2J'})
        self.assertEqual(len(self.notes("search", "skua").stdout.splitlines()), 2)
        for words in ('skua" OR (', "skua*", "'; DROP TABLE notes; -- skua"):
            self.assertEqual(self.paths(words, "--weak"), ["a\n b.md"])
