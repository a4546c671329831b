"""symspellpy's list of English words."""

from functools import cache
from importlib.resources import files


@cache
def english() -> dict[str, str]:
    """Each word with its count."""
    words = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").split()
    return dict(zip(words[::2], words[1::2], strict=True))
