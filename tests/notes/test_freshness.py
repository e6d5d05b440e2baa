"""The files are the truth, whatever has happened to them or to the index."""

import concurrent.futures
import os
import random
import shutil

from support import NotesTest


class Freshness(NotesTest):
    def test_only_changes_are_taken_in(self):
        self.write({f"{name}.md": name for name in ("auk", "gull", "tern")})
        self.assertIn("3 added, 0 changed, 0 removed", self.notes("index").stdout)
        os.utime(self.folder / "auk.md")
        self.assertIn("0 added, 0 changed, 0 removed", self.notes("index").stdout)
        self.write({"gull.md": "herring", "skua.md": ""})
        (self.folder / "tern.md").unlink()
        self.assertIn("1 added, 1 changed, 1 removed", self.notes("index").stdout)

    def test_an_edit_that_keeps_the_size_and_the_time(self):
        self.write({"a.md": "walrus"})
        before = (self.folder / "a.md").stat()
        self.assertEqual(self.paths("walrus"), ["a.md"])
        self.write({"a.md": "narwal"})
        os.utime(self.folder / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(self.paths("narwal"), ["a.md"])
        self.assertEqual(self.paths("walrus"), [])

    def test_an_index_that_follows_edits_equals_a_new_one(self):
        choose = random.Random(5)
        names = [f"{folder}n{i}" for i in range(6) for folder in ("", "sub/")]
        words = ["kelp", "reef", "tide", "swell", "buoy"]

        def text():
            front = f"---\nsupersedes: {choose.choice(names)}\n---\n" * (choose.random() < 0.2)
            return (
                front
                + " ".join(choose.choices(words, k=choose.randint(1, 30)))
                + f" [[{choose.choice(names)}]]"
            )

        def answers(folder):
            hits = self.search("reef tide", "--limit", "20", folder=folder)
            return [{**hit, "folder": None} for hit in hits], self.json("doctor", folder=folder)

        self.write({f"{name}.md": text() for name in names})
        for step in range(8):
            for _ in range(3):
                path, other = (self.folder / f"{name}.md" for name in choose.sample(names, 2))
                action = choose.choice(["write", "write", "move", "delete"]) if path.exists() else "write"
                if action == "write":
                    path.write_text(text())
                elif action == "move":
                    path.rename(other)
                else:
                    path.unlink()
            copy = shutil.copytree(self.folder, self.scratch / str(step), ignore=shutil.ignore_patterns(".*"))
            self.assertEqual(answers(self.folder), answers(copy), step)

    def test_a_deleted_or_damaged_index_is_made_again(self):
        self.write({f"{i}.md": f"lantern {i} " * 50 for i in range(50)})
        wanted = self.paths("lantern")
        shutil.rmtree(self.folder / ".skerry")
        self.assertEqual(self.paths("lantern"), wanted)
        index = self.folder / ".skerry/index.db"
        whole = index.read_bytes()
        for damaged in (b"no database" * 999, whole[: len(whole) // 2], whole[:-9000] + bytes(9000)):
            index.write_bytes(damaged)
            self.assertEqual(self.paths("lantern"), wanted)

    def test_processes_that_start_together(self):
        self.write({f"{i}.md": f"beacon{i}" for i in range(200)})
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda i: self.paths(f"beacon{i}"), range(4)))
        self.assertEqual(found, [[f"{i}.md"] for i in range(4)])
        self.assertIn("200 notes in 200 passages: 0 added", self.notes("index").stdout)

    def test_nothing_hidden_or_outside_is_read(self):
        outside = self.scratch / "outside"
        self.write({"secret.md": "anchor"}, outside)
        self.write({".trash/a.md": "anchor", "node_modules/b.md": "anchor", "c.txt": "anchor"})
        (self.folder / "file.md").symlink_to(outside / "secret.md")
        (self.folder / "folder").symlink_to(outside)
        os.mkfifo(self.folder / "pipe.md")
        self.assertEqual(self.paths("anchor"), [])
        self.assertIn("folder: it is a symbolic link", self.notes("doctor").stdout)
        warnings = self.notes("index").stderr
        for name in ("folder", "file.md"):
            self.assertIn(f"Warning: {name}: it is a symbolic link", warnings)
        self.refused("no note", "links", "../outside/secret.md")

    def test_the_index_is_private_and_stays_inside(self):
        self.notes("index")
        state = self.folder / ".skerry"
        self.assertEqual(state.stat().st_mode & 0o077, 0)
        self.assertEqual((state / ".gitignore").read_text(), "*\n")
        (state / "index.db").unlink()
        (state / "index.db").symlink_to(self.scratch / "other.db")
        self.refused("not a regular file", "index")
        shutil.rmtree(state)
        state.symlink_to(self.scratch)
        self.refused("must be a folder", "index")
        self.assertEqual(os.listdir(self.scratch), ["notes"])

    def test_a_purge_leaves_nothing_of_deleted_text(self):
        self.write({f"{i}.md": f"Häuser {i}" for i in range(50)})
        self.write({"qqname.md": "# zztitle\nxxword #yytag", "edited.md": "wwold"})
        self.notes("index", "--language", "german")
        (self.folder / "qqname.md").unlink()
        self.write({"edited.md": "new"})
        self.assertEqual(self.paths("xxword"), [])
        self.assertIn("51 notes in 51 passages: 0 added", self.notes("index", "--purge").stdout)
        left = b"".join(path.read_bytes() for path in (self.folder / ".skerry").iterdir())
        for word in (b"qqnam", b"zztitl", b"xxword", b"yytag", b"wwold"):
            self.assertNotIn(word, left)
        self.assertEqual(len(self.paths("Haus")), 10)

    def test_another_language(self):
        self.write({"a.md": "die Häuser"})
        self.assertEqual(self.paths("Haus"), [])
        self.notes("index", "--language", "german")
        self.refused("language", "index", "--language", "klingon")
        self.assertEqual(self.paths("Haus"), ["a.md"])
