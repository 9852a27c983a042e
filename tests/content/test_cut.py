import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from tactful.content.cut import cut_bytes, cut_characters, cut_to_fit, one_line

GRAPHEMES = ["a", " ", "é", "e\u0301", "語", "👍🏽", "👨‍👩‍👧", "🇸🇦", "\r\n", "مَ"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(GRAPHEMES)).map("".join), st.integers(3, 60))
def test_a_cut_is_the_longest_run_of_whole_graphemes_that_fits(text, limit):
    graphemes = regex.findall(r"\X", text)
    starts = ["".join(graphemes[:count]) + "…" for count in range(len(graphemes))]
    for cut, size in (cut_characters, len), (cut_bytes, lambda each: len(each.encode())):
        expected = text if size(text) <= limit else [each for each in starts if size(each) <= limit][-1]
        assert cut(text, limit) == expected


def test_nothing_is_left_if_even_the_ellipsis_is_too_long():
    assert cut_bytes("abcd", 2) == ""


def test_any_measure_can_decide():
    assert cut_to_fit("a&b&c&d", lambda text: text.count("&") < 2, "...") == "a&b..."


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\r", "\t", "\0", "\x1b", "\x85", "\u2028", "\u2029"])
def test_a_break_or_control_character_becomes_one_space(gap):
    assert one_line(f"a{gap}👨‍👩‍👧") == "a 👨‍👩‍👧"
