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

    def test_tags_that_yaml_takes_for_comments(self):
        forms = [
            "tags: #project #urgent",
            "tags: project #urgent\n#draft: true",
            "tags:\n  - #project\n  - '#urgent' # draft\n  #- draft",
            "é: 'ü # #draft'\ntags:\n  #project\u00a0#urgent\nlast: 1",
            "tags: [#project, #urgent]",
            "tags: #project #urgent\nbroken: a: b",
        ]
        self.write({f"{i}.md": f"---\n{form}\n---\nkelp" for i, form in enumerate(forms)})
        self.write({"spaces.md": "kelp\u00a0#project\u3000#urgent é#draft"})
        self.assertEqual(len(self.paths("kelp", "--tag", "project", "--tag", "urgent")), len(forms) + 1)
        self.assertEqual(self.paths("kelp", "--tag", "draft"), [])
        self.assertEqual([p["path"] for p in self.json("doctor")["problems"]], ["4.md", "5.md"])

    def test_comments_in_front_matter_are_searched(self):
        self.write({
            "a.md": "---\nb: 'c #d'\ne: |\n  f #g\ntitle: Fix issue #12 today\nh: i # a remark\n---\n",
            "b.md": "---\n# Shopping wombat\nbuy: pears\n---\n",
            "c.md": "---\n# Only numbat\n---\n",
        })  # fmt: skip
        self.assertEqual([hit["title"] for hit in self.search("today")], ["Fix issue"])
        for word, path in {"remark": "a.md", "wombat": "b.md", "numbat": "c.md"}.items():
            self.assertEqual(self.paths(word), [path])
        (problem,) = self.json("doctor")["problems"]
        self.assertEqual((problem["path"], problem["line"]), ("a.md", 5))
        self.assertIn('"#12 today" for a comment, so it is no part of title', problem["message"])

    def test_words_in_addresses_and_angle_brackets(self):
        texts = {
            "cassowary": "---\nsource: https://cassowary.example.com/page\n---\n",
            "httpd": "---\nnote: httpd\n---\n",
            "wallaby": "[docs](https://wallaby.example.com/x?hidden=1)",
            "bilby": "![](https://example.com/big%20bilby.png)",
            "dingo": "[docs](https://example.com 'Dingo')",
            "kangaroo": "Optional<Kangaroo>",
            "branchname": "git checkout <branchname>",
            "path": "<path>\nis a placeholder",
            "koala": "<!-- todo: a > b,\nkoala -->",
            "possum": "Text <!-- [[possum]] --> and more",
            "emu": "<img class='hidden' alt='An emu'>",
            "quoll": "<div>\na <b and quoll",
            "echidna": "<span style='hidden'>echidna</span><br><span>.</span>",
        }
        self.write({f"{i}.md": text for i, text in enumerate(texts.values())})
        for i, word in enumerate(texts):
            self.assertEqual(self.paths(word), [f"{i}.md"], word)
        self.assertEqual(self.paths("hidden span br img https", "--weak"), [])
        self.assertEqual(self.search("kangaroo")[0]["snippet"], "Optional<Kangaroo>")
        self.assertEqual(self.json("doctor")["broken_links"], [])

    def test_a_date_in_the_name(self):
        days = ["2025-03-05", "2025_03_05", "20250305", "202503051200", "20250305120059 Idea", "20250305T12"]
        others = ["20251305", "12340305", "2025030512345", "202503059900"]
        self.write({f"{name}.md": "kelp" for name in days + others})
        dates = {hit["title"]: hit["date"] for hit in self.search("kelp")}
        self.assertEqual(dates, dict.fromkeys(days, "2025-03-05") | dict.fromkeys(others))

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
            "html.md": "<div>\n" + "<a <b> </" * 100000,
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
