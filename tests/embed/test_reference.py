"""Tokens and vectors against the packages tokenizers and onnxruntime."""

import json
import os
import random

import numpy
import onnxruntime
from support import CACHE, FLOAT32, INT8, MODEL, NAME, Case, literal, select_over, tokenizer_with
from tokenizers import Tokenizer, Truncation

AWKWARD = [
    "",
    " \t\r\n",
    "The lighthouse on Skerryvore was lit in 1844.",
    "Héllo, naïve CAFÉ! e\u0301 Ångström ß ẞ İstanbul ǅ ﬁ ΟΔΟΣ Ёлка",
    "中文和日本語のかな、한국어 mixed中with英文 \uf900 \U00020000 \U0002b820",
    "ภาษาไทย हिन्दी العَرَبِيَّة עִבְרִית",
    "don't—stop… «now» $5+3=8 a_b ¿qué? ©™ ¼",
    "👩‍👩‍👧 ❤️ 🇳🇴 \ue000 \u0378",
    "nul\0byte\x7f bell\x07 tab\x0bfeed\x0c next\x85line soft\xadhyphen zero\u200bwidth \ufffd \ufeffmark",
    "no\xa0break\u2028line\u3000wide",
    "[CLS] [SEP][MASK]in[UNK]side [mask] [MAS [[PAD]] ##ing",
    "a" * 100 + " " + "a" * 101 + " " + "é" * 100 + " " + "é" * 101 + " end",
    "antidisestablishmentarianism xyzzy☃plugh",
    "unbelievably long " * 300,
]


def added(number, content, **options):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    return {"id": number, "content": content} | flags | options


def random_texts(pieces, count):
    generator = random.Random(1)
    return ["".join(generator.choices(pieces, k=generator.randrange(80))) for _ in range(count)]


def reference_tokens(folder, texts, limit=512):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    return [tokenizer.encode(text, padding=None, truncation=Truncation(limit)).ids for text in texts]


def reference_vectors(weights, texts, pool=lambda states: states.mean(0), limit=512):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(MODEL / weights, options)
    vectors = []
    for tokens in reference_tokens(MODEL, texts, limit):
        ids = numpy.array([tokens])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vector = pool(session.run(None, inputs)[0][0])
        vectors.append(vector / numpy.linalg.norm(vector))
    return numpy.array(vectors)


class Tokens(Case):
    def tokens(self, folder, texts):
        sql = select_over(texts, f"embed_tokens('{folder}:int8', text)")
        return [json.loads(line) for line in self.lines(sql)]

    def assert_agrees(self, folder, texts):
        for text, own, right in zip(
            texts, self.tokens(folder, texts), reference_tokens(folder, texts), strict=True
        ):
            self.assertEqual(own, right, ascii(text))

    def test_awkward_texts_and_mixtures_of_them(self):
        pieces = list("".join(AWKWARD[:11])) + ["[MASK]", "[SEP]", "the", "ing"] * 5
        self.assert_agrees(MODEL, AWKWARD + random_texts(pieces, 1000))

    def test_every_character_of_the_common_blocks(self):
        blocks = [(0, 0x61C), (0x900, 0x97F), (0x1E00, 0x2E42), (0x3000, 0x3500), (0xAC00, 0xAD00)]
        blocks += [(0xF900, 0xFFFF), (0x1F300, 0x1FAFF)]
        words = [f"a{chr(code)}b" for first, last in blocks for code in range(first, last + 1)]
        self.assert_agrees(MODEL, [" ".join(words[at : at + 50]) for at in range(0, len(words), 50)])

    def test_options_of_the_normalizer(self):
        usual = tokenizer_with()["normalizer"]
        changes = [
            {"lowercase": False},
            {"strip_accents": False},
            {"lowercase": False, "strip_accents": True},
        ]
        changes += [{"clean_text": False, "handle_chinese_chars": False}]
        for normalizer in [None] + [usual | change for change in changes]:
            with self.subTest(normalizer):
                self.assert_agrees(
                    self.variant({"tokenizer.json": tokenizer_with(normalizer=normalizer)}), AWKWARD
                )

    def test_added_tokens_and_the_older_post_processor(self):
        tokens = tokenizer_with()["added_tokens"] + [
            added(30522, "<x>", lstrip=True, rstrip=True),
            added(30523, "<x>y"),
            added(30524, "New Yörk", normalized=True),
            added(30525, "zq", single_word=True),
            added(30526, "qj", single_word=True, normalized=True),
        ]
        processor = {"type": "BertProcessing", "cls": ["[CLS]", 101], "sep": ["[SEP]", 102]}
        folder = self.variant(
            {"tokenizer.json": tokenizer_with(added_tokens=tokens, post_processor=processor)}
        )
        pieces = ["<x>", "y", "NEW ", "york", "zq", "QJ", "é", "_", ".", " ", " ", " "]
        self.assert_agrees(folder, random_texts(pieces, 300))

    def test_invalid_bytes_are_dropped(self):
        self.assertEqual(
            self.tokens(MODEL, [b"li\xffg\xed\xa0\x80ht \xe4\xb8"]), reference_tokens(MODEL, ["light"])
        )

    def test_a_huge_text_is_read_only_up_to_the_limit(self):
        sql = f"""
            WITH huge(text) AS MATERIALIZED (SELECT {literal("word " * 600)} || printf('%.*c', 20000000, 'x'))
            SELECT DISTINCT json_array_length(embed_tokens('{MODEL}:int8', iif(value, text, '')))
            FROM huge, generate_series(1, 5000)"""
        self.assertEqual(self.lines(sql), ["512"])


class Vectors(Case):
    def vectors(self, model, texts, before=""):
        lines = self.lines(before + select_over(texts, f"hex(embed('{model}', text))"))
        return numpy.array([numpy.frombuffer(bytes.fromhex(line), "<f4") for line in lines])

    def test_float32(self):
        numpy.testing.assert_allclose(
            self.vectors(MODEL, AWKWARD), reference_vectors(FLOAT32, AWKWARD), atol=2e-6
        )

    def test_int8(self):
        own, right = self.vectors(f"{MODEL}:int8", AWKWARD), reference_vectors(INT8, AWKWARD)
        # Between versions of the runtime, a last bit may tip a rounding to eight bits.
        self.assertGreater((own * right).sum(1).min(), 0.98)
        if onnxruntime.__version__.split(".")[:2] == os.environ["SKERRY_ONNX_VERSION"].split(".")[:2]:
            self.assertLess(numpy.median(abs(own - right).max(1)), 1e-6)

    def test_pooling_by_the_first_token_and_a_shorter_limit(self):
        pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
        folder = self.variant(
            {"1_Pooling/config.json": pooling, "sentence_bert_config.json": {"max_seq_length": 9}}
        )
        right = reference_vectors(FLOAT32, AWKWARD, lambda states: states[0], limit=9)
        numpy.testing.assert_allclose(self.vectors(folder, AWKWARD), right, atol=2e-6)

    def test_neither_neighbours_nor_threads_nor_the_optimized_graph_change_a_bit(self):
        self.environment["XDG_CACHE_HOME"] = str(CACHE)
        texts = [f"{count} {thing}" for count in range(8) for thing in ("gales", "ships", "red lamps")] * 2
        mislabelled = self.variant({FLOAT32: MODEL / INT8})
        for together, apart in [(NAME, MODEL), (f"{NAME}:int8", f"{MODEL}:int8"), (mislabelled, mislabelled)]:
            with self.subTest(together):
                alone = self.lines("".join(f"SELECT hex(embed('{apart}', '{text}'));\n" for text in texts))
                batch = self.vectors(together, texts, "PRAGMA threads = 3;")
                self.assertEqual([vector.tobytes().hex().upper() for vector in batch], alone)
