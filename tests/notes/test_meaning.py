"""Search with a real model, and on two public collections."""

import os
import pathlib
import shutil
import unittest

from support import NotesTest

MODEL = "Xenova/all-MiniLM-L6-v2:int8"
DATA = os.environ.get("SKERRY_TEST_DATA")
if "SKERRY_MODEL_CACHE" in os.environ:
    os.environ["XDG_CACHE_HOME"] = os.environ["SKERRY_MODEL_CACHE"]
NOTES = {
    "a.md": "The automobile would not start, so a mechanic replaced its battery.",
    "b.md": "Knead the dough, let it rise overnight, and bake it in a hot oven.",
    "c.md": "Our puppy had his vaccinations at the veterinary clinic.",
}


class Meaning(NotesTest):
    def test_a_paraphrase_is_found_and_nonsense_is_not(self):
        self.write(NOTES)
        self.assertIn("3 passages embedded", self.notes("index", "--model", MODEL).stdout)
        hit = self.search("car broke down")[0]
        self.assertEqual((hit["path"], hit["rankers"]), ("a.md", ["vector"]))
        self.assertEqual(self.notes("search", "making bread").stderr, "")
        self.assertEqual(self.paths("medieval cathedral architecture"), [])

    def test_a_rare_name_is_enough_and_a_rare_word_is_not(self):
        chores = "Bought paint and screws. Sorted the shelves, swept the floor and fixed the lights. " * 4
        self.write({**NOTES, "garage.md": chores + "The padlock is an Abus. I lost the plot."})
        self.write({"story.md": '---\nauthor: "[[E. M. Forster]]"\n---\n' + "Buttons called for food. " * 20})
        self.notes("index", "--model", MODEL)
        self.assertEqual(self.paths("what is the combination for the Abus")[0], "garage.md")
        self.assertEqual(self.paths("forster novella")[0], "story.md")
        self.assertEqual(self.paths("plot of Hamlet"), [])

    def test_many_notes_that_are_alike_do_not_hide_the_answer(self):
        dishes = ("soup", "stew", "sauce", "rice", "beans", "noodles", "salad", "pie")
        days = ("Monday", "Tuesday", "Friday", "Sunday")
        self.write(
            {f"{dish} {day}.md": f"On {day} we ate hot peppery {dish}." for dish in dishes for day in days}
        )
        self.write({"dairy.md": "When a curry comes out fiery, stir in yoghurt to calm the burn."})
        self.notes("index", "--model", MODEL)
        self.assertIn("dairy.md", self.paths("spicy dinner", "--limit", "3"))

    def test_vectors_follow_edits_and_are_reused(self):
        section = "## Part {0}\n" + "Stage {0} of the walk follows the coast. " * 30 + "\n"
        self.write({**NOTES, "walk.md": section.format(1) + section.format(2)})
        self.notes("index", "--model", MODEL)
        self.write({"walk.md": section.format(1) + section.format(3)})
        (self.folder / "sub").mkdir()
        (self.folder / "b.md").rename(self.folder / "sub/b.md")
        self.assertIn("1 passage embedded, 2 reused", self.notes("index").stdout)
        self.write({"a.md": "Tulips flower in spring.", "d.md": NOTES["a.md"]})
        self.assertEqual(self.paths("car broke down"), ["d.md"])

    def test_many_new_notes_are_found_by_words_at_once(self):
        self.write(NOTES)
        self.notes("index", "--model", MODEL)
        self.write({f"n{i}.md": f"item{i}" for i in range(100)})
        result = self.notes("search", "item7")
        self.assertIn("n7.md", result.stdout)
        self.assertIn("100 notes are not yet found by meaning", result.stderr)

    def test_models_are_never_mixed(self):
        self.write(NOTES)
        self.notes("index", "--model", MODEL)
        self.assertIn("0 passages embedded", self.notes("index", "--model", MODEL).stdout)
        result = self.notes("index", "--model", MODEL.removesuffix(":int8"))
        self.assertIn("3 passages embedded, 0 reused", result.stdout)
        self.assertIn("embedded again", result.stderr)
        self.refused("missing", "index", "--model", self.scratch / "missing")
        self.assertEqual(self.paths("car broke down"), ["a.md"])
        self.notes("index", "--no-model")
        self.assertEqual(self.paths("car broke down"), [])

    def test_a_search_never_downloads(self):
        self.write(NOTES)
        self.notes("index", "--model", MODEL)
        home = self.scratch / "home"
        home.mkdir()
        result = self.notes("search", "dough", env={"HOME": str(home), "HF_HUB_OFFLINE": "1"})
        self.assertIn("b.md", result.stdout)
        self.assertIn("by words and links only", result.stderr)
        self.assertEqual(list(home.iterdir()), [])

    @unittest.skipUnless(DATA, "SKERRY_TEST_DATA is not set")
    def test_public_collections(self):
        questions = {
            "foam-docs": {
                "how do I publish to GitHub Pages": "user/publishing/publish-to-github-pages.md",
                "writing on my smartphone": "user/recipes/take-notes-from-mobile-phone.md",
                "visualize connections between notes": "user/features/graph-view.md",
            },
            "kepano-obsidian": {
                "Kevin Kelly": "References/Kevin Kelly.md",
                "dessert with fruit": "References/Brown butter nectarine tart.md",
                "film directed by Ridley Scott": "References/Blade Runner.md",
            },
        }
        for name, answers in questions.items():
            folder = shutil.copytree(pathlib.Path(DATA, "vaults", name), self.scratch / name)
            folder.chmod(0o700)
            self.assertNotIn("Warning", self.notes("index", "--model", MODEL, folder=folder).stderr)
            for words, path in answers.items():
                self.assertIn(path, self.paths(words, "--limit", "3", folder=folder), words)
            first = self.paths("how do I publish my notes on github pages", "--weak", folder=folder)[0]
            self.assertNotEqual(first, "user/recipes/recipes.md")
            self.assertEqual(self.paths("treatment of bovine mastitis", folder=folder), [])
