"""Ranking by words and links, with no model."""

from support import NotesTest


def note(text, **properties):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in properties.items()) + "---\n" + text


class Ranking(NotesTest):
    def test_it_says_that_there_is_no_model_and_no_answer(self):
        self.write({"a.md": "The ferry sails at dawn."})
        result = self.notes("search", "what is the capital of Peru")
        self.assertEqual(result.stdout, "No relevant notes found.\n")
        self.assertIn("words and links only", result.stderr)
        self.assertEqual(self.paths("when do ferries sail"), ["a.md"])
        self.assertEqual(self.paths("dawn chorus of tropical songbirds"), [])
        self.assertEqual(self.paths("dawn chorus of tropical songbirds", "--weak"), ["a.md"])

    def test_a_link_brings_a_note_in_below_its_source(self):
        self.write({"a.md": "For the winch, see [[b]].", "b.md": "Grease it.", "c.md": "Unrelated."})
        hits = self.search("winch")
        self.assertEqual(
            [(hit["path"], hit["rankers"]) for hit in hits], [("a.md", ["text"]), ("b.md", ["links"])]
        )
        self.assertGreater(hits[0]["score"], hits[1]["score"])

    def test_linked_notes_keep_their_own_order(self):
        self.write({f"other{i}.md": "Unrelated." for i in range(20)})
        self.write({"source.md": "winch winch winch winch [[a]] [[b]] [[c]]"})
        self.write(
            {name + ".md": "winch winch " + "oil " * size for name, size in (("c", 6), ("b", 8), ("a", 10))}
        )
        hits = self.search("winch")
        self.assertEqual([hit["path"] for hit in hits], ["source.md", "c.md", "b.md", "a.md"])
        self.assertEqual(len({hit["score"] for hit in hits}), 4)

    def test_a_list_yields_to_the_note_that_it_names(self):
        self.write({f"n{i}.md": "Unrelated words. " * 30 for i in range(40)})
        others = "".join(f"- [[n{i}]] is one more note on something else\n" for i in range(40))
        self.write({
            "winch list.md": "## Winch\n" + "winch gear " * 60 + "[[care]]\n\n## Others\n" + others,
            "care.md": "Grease the winch, and then the winch handle. " + "Do it in spring. " * 10,
        })  # fmt: skip
        self.assertEqual(self.paths("winch")[:2], ["care.md", "winch list.md"])
        self.assertEqual(self.paths("winch list")[0], "winch list.md")

    def test_initials_are_no_words(self):
        self.write({"theme.md": "E-ink mode", "book.md": "A long story, and a good one, by E. M. Forster."})
        self.assertEqual(self.paths("E. M. Forster"), ["book.md"])
        self.assertEqual(self.paths("mode E.")[0], "theme.md")
        self.assertIn("theme.md", self.paths("Forster E."))

    def test_a_note_of_that_name_comes_first(self):
        self.write({"Sea fog.md": "Damp air. " * 50, "sea fog log.md": "sea fog " * 9})
        self.assertEqual(self.paths("sea fog")[0], "Sea fog.md")

    def test_successors_come_first_even_without_the_words(self):
        self.write({
            "v1.md": note("rota rota rota", date="2021-01-01"),
            "v2.md": note("rota and much else besides", date="2022-01-01", supersedes="[[v1]]"),
            "v3.md": note("nothing alike", created="2023-01-01", supersedes='["[[v2]]", "gone.md"]'),
        })  # fmt: skip
        hits = self.search("rota")
        self.assertEqual([hit["path"] for hit in hits], ["v3.md", "v2.md", "v1.md"])
        self.assertEqual([hit["superseded_by"] for hit in hits], [None, "v3.md", "v2.md"])
        self.assertTrue(hits[0]["score"] > hits[1]["score"] > hits[2]["score"])
        self.assertEqual(self.paths("rota", "--limit", "1"), ["v3.md"])
        self.assertEqual(self.paths("rota", "--as-of", "2022-01-01"), ["v2.md", "v1.md"])
        (old,) = self.search("rota", "--as-of", "2021-12-31")
        self.assertEqual((old["path"], old["superseded_by"]), ("v1.md", None))
        self.assertEqual(self.paths("rota", "--as-of", "2020-01-01"), [])

    def test_supersession_in_a_circle_and_under_one_name(self):
        self.write({
            "a.md": note("ballast", supersedes="b"),
            "b.md": note("ballast", supersedes="a"),
            "new/rules.md": note("other", supersedes='"[[rules]]"'),
            "old/rules.md": "bilge",
        })  # fmt: skip
        self.assertEqual(sorted(self.paths("ballast")), ["a.md", "b.md"])
        self.assertEqual(self.paths("bilge"), ["new/rules.md", "old/rules.md"])

    def test_dates_from_names_and_notes_with_none(self):
        self.write({"2024-05-01 log.md": "gale", "2024-06-01.md": "gale", "undated.md": "gale"})
        self.assertEqual(
            sorted(self.paths("gale", "--as-of", "2024-05-31")), ["2024-05-01 log.md", "undated.md"]
        )

    def test_a_person_wins_a_tie(self):
        for machine, person in ("ab", "ba"):
            self.write({f"{machine}.md": note("flare", generated="true"), f"{person}.md": "flare"})
            self.assertEqual(self.paths("flare"), [f"{person}.md", f"{machine}.md"])

    def test_filters_and_long_notes_do_not_shorten_the_result(self):
        self.write({f"n{i}.md": "keel keel" for i in range(150)})
        self.write({f"t{i}.md": "keel and some other words #rare" for i in range(3)})
        self.write({"long.md": ("## keel\n" + "keel " * 200 + "\n") * 200})
        self.assertEqual(sorted(self.paths("keel", "--tag", "rare")), ["t0.md", "t1.md", "t2.md"])
        self.assertEqual(len(set(self.paths("keel", "--limit", "25"))), 25)

    def test_several_folders(self):
        other = self.scratch / "other"
        self.write({"a.md": "a spare rudder and a mast", "b.md": "sail"})
        self.write({"a.md": "rudder pintle", "b.md": "sail"}, other)
        hits = self.search("--also", other, "rudder", "pintle", "--also", self.folder)
        self.assertEqual(
            [(hit["folder"], hit["path"]) for hit in hits], [(str(other), "a.md"), (str(self.folder), "a.md")]
        )

    def test_supersession_across_folders(self):
        other = self.scratch / "other"
        self.write({"key.md": "Ann has the spare.", "rota.md": "rota"})
        self.write({
            "key2.md": note("It moved to Bob.", supersedes='"[[key]]"', date="2024-01-01"),
            "rota2.md": note("other", supersedes='"[[rota]]"'),
            "rota.md": "Unrelated.",
        }, other)  # fmt: skip
        hits = self.search("spare", "--also", other)
        self.assertEqual(
            [(hit["folder"], hit["path"], hit["superseded_by"]) for hit in hits],
            [(str(other), "key2.md", None), (str(self.folder), "key.md", "key2.md")],
        )
        self.assertEqual(self.paths("spare", "--also", other, "--as-of", "2023-01-01"), ["key.md"])
        (own,) = [hit for hit in self.search("rota", "--also", other) if hit["folder"] == str(self.folder)]
        self.assertIsNone(own["superseded_by"])

    def test_bad_arguments(self):
        self.refused("cannot open the folder", "search", "x", folder=self.scratch / "missing")
        self.refused("no words", "search", " ")
        self.refused("from 1 to 1000", "search", "x", "--limit", "0")
        self.refused("is no day", "search", "x", "--as-of", "2023-02-29")
        self.refused("excludes", "index", "--model", "a/b", "--no-model")
