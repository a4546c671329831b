"""When two names are one owner's: they differ only in case, accents, punctuation and legal form."""

import re
import unicodedata

from cleanco.clean import get_unique_terms, remove_accents

NAME_CHARACTERS = 500
FORM_WORDS = 6
"""No legal form has more words."""
_SAME_WORDS = {
    "intl": "international",
    "mfg": "manufacturing",
    "univ": "university",
    "jidosha": "motor",
}
"""Not `denki` for `electric`: Sanyo Denki and Sanyo Electric are two firms."""


def name_words(name: str) -> list[str]:
    """In plain letters, with `S.A.` as one word. `and` counts as punctuation, like `&`."""
    name = name[:NAME_CHARACTERS].replace("™", "")
    plain = name.lower() if name.isascii() else unicodedata.normalize("NFC", remove_accents(name))
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=\b\w)[./](?=\w\b)|['’`]", "", plain))
    return [_SAME_WORDS.get(word, word) for word in words if word != "and"]


def _forms(listed: str) -> set[str]:
    return {"".join(name_words(form)) for form in listed.split(",")}


_FIRST = _forms("the, kabushiki kaisha, kabushiki gaisha, aktiebolaget, oy, ooo, oao, zao, ооо, оао")
_UNLISTED = _forms(
    "aktiengesellschaft, aktiebolag, publ, societe anonyme, societe par actions simplifiee, mbh, "
    "gesellschaft mit beschrankter haftung, kommanditgesellschaft, limited liability company, slu, "
    "limited partnership, public limited company, naamloze vennootschap, pty, pvt, ulc, pbc, na"
)
_PARTS_OF_NAMES = _forms("uk, nl, ent, ep, xt, at, ad, ok, pp, ps, sem, sep, sd, sf, da, ba, cio, sal")
"""Legal forms somewhere, but in a patent far more often the end of the name itself."""
_LAST = (_forms(",".join(get_unique_terms())) - _PARTS_OF_NAMES) | _FIRST | _UNLISTED
_INNER = {form for form in _LAST if len(form) > 2} | _forms("co, ag, se, kg, sa, bv, nv, kk, ab, oy")
"""Those that may stand before another, as in `Co., Ltd.`."""
_UNSPACED = re.compile(r"^(?:株式会社|주식회사)|(?:株式会社|주식회사|(?:股份)?有限(?:责任)?公司)$")


def spelling_key(name: str) -> str:
    """With the legal form."""
    return "".join(name_words(name)) or name.strip()


def bare_words(name: str) -> list[str]:
    """Without the legal form. A name of nothing else, such as `KT Corporation`, keeps a word."""
    words, forms = name_words(name), _LAST
    while count := _form_length(words, forms, at_end=True):
        words, forms = words[:-count], _INNER
    while count := _form_length(words, _FIRST, at_end=False):
        words = words[count:]
    return words


def owner_key(name: str) -> str:
    key = "".join(bare_words(name))
    return _UNSPACED.sub("", key) or key or name.strip()


def _form_length(words: list[str], forms: set[str], at_end: bool) -> int:
    counts = range(min(FORM_WORDS, len(words) - 1), 0, -1)
    return next((n for n in counts if "".join(words[-n:] if at_end else words[:n]) in forms), 0)
