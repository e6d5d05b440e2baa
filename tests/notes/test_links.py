"""`notes links` and `notes doctor`."""

from support import NotesTest


class Links(NotesTest):
    def test_every_form_finds_its_note(self):
        self.write({
            "deep/Tide Table.md": "---\naliases: [High/Low]\n---\n# When the water turns",
            "deep/Cafe\u0301.md": "",
            "deep/a_b_*c*.md": "",
        })  # fmt: skip
        forms = {
            "deep/Tide Table.md": [
                "[[tide table]]",
                "![[Tide Table#Heading|label]]",
                "| [[deep/Tide Table.md\\|label]] |",
                "[[High/Low]]",
                "[[When the water turns]]",
                "[x](../deep/Tide%20Table.md)",
                "[x](</deep/Tide Table.md>)",
                "[x][1]\n\n[1]: ../deep/Tide%20Table",
                "[[tides]]\n\n[tides]: <../deep/Tide Table.md> 'Title'",
            ],
            "deep/Cafe\u0301.md": ["[[CAFÉ]]"],
            "deep/a_b_*c*.md": ["[[a_b_*c*]]"],
        }
        for target, texts in forms.items():
            sources = {f"from/{len(target)}-{i}.md": text for i, text in enumerate(texts)}
            self.write(sources)
            self.assertEqual(self.links(target, "backlinks"), sorted(sources))
        self.assertEqual(self.notes("doctor", "--strict").stdout, "0 broken links and 0 other problems.\n")

    def test_what_is_no_link(self):
        text = "`[[a]]` \\[[b]] [[#c]] [d](#d) [e](https://e.example/e.md) [[1]](mailto:f) [^g]\n\n"
        self.write({"a.md": text + "    [[h]]\n\n~~~\n[i](i.md)\n~~~\n[^g]: Footnote"})
        self.assertEqual(self.links("a"), [])

    def test_a_shared_name(self):
        self.write({
            "x/index.md": "",
            "y/z/index.md": "",
            "y/z/near.md": "[[index]]",
            "far.md": "[[index]] [[z/index]] [[q/index]]",
        })  # fmt: skip
        self.assertEqual(self.links("near"), ["y/z/index.md"])
        self.assertEqual(self.links("far"), ["x/index.md", "y/z/index.md", "q/index"])
        self.assertEqual(self.links("x/index.md", "backlinks"), ["far.md"])
        self.write({"index.md": ""})
        self.assertEqual(self.links("x/index.md", "backlinks"), [])

    def test_doctor_follows_the_files(self):
        self.write({"a.md": "ok\n\n[[b]] ![](img/c.png)\n[d](../d.md) [e](img/)", "img/c.png": ""})
        broken = [
            {"path": "a.md", "line": 3, "target": "b"},
            {"path": "a.md", "line": 4, "target": "../d.md"},
        ]
        self.assertEqual(self.json("doctor")["broken_links"], broken)
        self.assertIn("a.md:3: broken link to b", self.notes("doctor", "--strict", status=1).stdout)
        self.write({"b.md": ""})
        self.assertEqual(self.json("doctor")["broken_links"], broken[1:])
        self.assertEqual(self.links("b", "backlinks"), ["a.md"])
