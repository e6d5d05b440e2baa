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

    def test_ways_to_name_a_note(self):
        self.write({"sub/x.md": "", "C# tips.md": "", "C.md": ""})
        self.write({"x.md": ""}, self.scratch / "outside")
        inside = ["notes/sub/x.md", "./notes/sub/x.md", "./sub/x.md", self.folder / "sub/x.md"]
        for name in [*inside, "x#Part", "[[x|label]]", "![[sub/x#Part#Inner|label]]"]:
            self.assertEqual(self.json("links", name, cwd=self.scratch)["path"], "sub/x.md", name)
        for name in ("C# tips", "[[C# tips#Part]]"):
            self.assertEqual(self.json("links", name)["path"], "C# tips.md")
        for name in ("outside/x.md", "notes/../outside/x.md", "../x.md", "#Part"):
            self.refused("no note", "links", name, cwd=self.scratch)

    def test_superseded_names_between_commas(self):
        self.write({"oa.md": "kelp", "ob.md": "kelp"})

        def successors():
            return {hit["path"]: hit["superseded_by"] for hit in self.search("kelp") if hit["superseded_by"]}

        for value in ("'[a](oa.md), [b](ob.md)'", "[oa, ob]", "oa, ob"):
            self.write({"new.md": f"---\nsupersedes: {value}\n---\n"})
            self.assertEqual(self.links("new"), ["oa.md", "ob.md"])
            self.assertEqual(self.links("ob", "backlinks"), ["new.md"])
            self.assertEqual(successors(), {"oa.md": "new.md", "ob.md": "new.md"})
            self.notes("doctor", "--strict")
        self.write({"oa, ob.md": "kelp"})
        self.assertEqual(self.links("new"), ["oa, ob.md"])
        self.assertEqual(self.links("ob", "backlinks"), [])
        self.assertEqual(successors(), {"oa, ob.md": "new.md"})

    def test_a_long_chain_of_namesakes(self):
        self.write({f"{i}/index.md": f"---\nsupersedes: {i - 1}/index\n---\n" for i in range(1, 3000)})
        self.write({"0/index.md": "kelp"})
        self.assertEqual(self.paths("kelp", "--limit", "2"), ["2999/index.md", "2998/index.md"])
