import sys
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordgauss.text.tokenizers import tokenize, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The river's bank, (1905).", "the river s bank 1905"),
        ("Cafe\u0301 CAFÉ ｃａｆé", "café café café"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("hy\u00adphen I ❤️ it", "hyphen i it"),
        ("\ufeffΟΔΟΣ", "οδος"),
        ("... !", ""),
    ],
)
def test_unicode_tokenizer(text, words):
    assert words_of(text, "unicode") == words.split()


@pytest.mark.parametrize("tokenizer", ["unicode", "whitespace"])
def test_every_unicode_space_separates(tokenizer):
    spaces = [
        c for c in map(chr, range(sys.maxunicode)) if c.isspace() or unicodedata.category(c) == "Zs"
    ]
    for space in [*spaces, "\u200b"]:
        assert words_of(f"{space}a{space}{space}b{space}", tokenizer) == ["a", "b"], repr(space)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(" \t\u3000aB,é\u0301猫"), max_size=6))
def test_whitespace_tokenizer_equals_str_split(lines):
    words, indices, lengths = tokenize(pa.array(lines, pa.string()), "whitespace")
    assert words.take(indices).to_pylist() == [word for line in lines for word in line.split()]
    assert lengths.tolist() == [len(line.split()) for line in lines]


def test_japanese_is_segmented_and_a_long_run_loses_nothing():
    assert words_of("吾輩は猫である。", "japanese") == ["吾輩", "は", "猫", "で", "ある"]
    assert (
        words_of("吾輩は猫である。" * 2000, "japanese") == ["吾輩", "は", "猫", "で", "ある"] * 2000
    )
