"""APS text is ASCII, and spells every other sign between dots: `H.sub.2 O at 20.degree. C.`"""

import re

from msabert.pipeline.formats.markup import STRUCK, STRUCK_END

_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi
    rho sigma tau upsilon phi chi psi omega"""
_GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξοπρστυφχψω", strict=True))
_SIGNS = """degree° times× div÷ +-± -+∓ ltoreq≤ gtoreq≥ noteq≠ apprxeq≈ congruent≅ ident≡
    tbd≡ dbd= about~
    multidot· cndot• fwdarw→ rarw← revreaction⇄ uparw↑ dwnarw↓ infin∞ intg∫ sqroot√ differential∂
    gradient∇ varies∝ perp⊥ parallel∥ vertline| angle∠ andgate∩ orgate∪ sym⊕ ANGÅ RTM® TM™ COPYRGT©
    sctn§ dagger† quadrature□ largecircle◯ functionƒ"""
_CODES = {
    **_GREEK,
    **{name.upper(): letter.upper() for name, letter in _GREEK.items()},
    **{entry[:-1]: entry[-1] for entry in _SIGNS.split()},
    **dict.fromkeys(("sub", "sup", "sbsb", "sbsp", "spsb", "spsp", "Iadd", "Iaddend"), ""),
    "[": STRUCK,
    "]": STRUCK_END,
}
_CODE = re.compile(rf"\.({'|'.join(map(re.escape, _CODES))})\.")
_EXPONENT = re.compile(r"\.sup\.(?<=\d\.sup\.)(?=[-+]?\d)")
# A space ends a subscript. It also ends the word, unless a formula goes on: `H.sub.2 SO.sub.4`.
_SCRIPT_END = re.compile(r"(\.su[bp]\.[\w+-]{1,8}) (?=[)\],;]|--?\w|(?:[A-Z][a-z]?){1,8}(?![A-Za-z]))")
_INSERTION_END = re.compile(r" \.Iaddend\.(?=[,;:.] )")
_PICTURE = re.compile(r"##[A-Z]{3}\d+##")


def decoded(text: str) -> str:
    """Unknown codes stay as they are. Struck text is left between the marks of `markup`."""
    text = _INSERTION_END.sub("", text)
    text = _EXPONENT.sub("^", _SCRIPT_END.sub(r"\1", _PICTURE.sub(" ", text)))
    return _CODE.sub(lambda found: _CODES[found[1]], text)
