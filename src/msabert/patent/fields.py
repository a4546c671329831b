"""A field: the patents under a CPC prefix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from msabert.notices import MsabertError, Remedy

_CODE = re.compile(
    r"([A-HY](?:\d\d?)?)|([A-HY]\d\d[A-Z])(?:0*([1-9]\d{0,3})(?:/(\d{0,6}))?)?", re.ASCII
)


@dataclass(frozen=True)
class Field:
    code: str = ""
    """Such as H, H01, H01M, H01M4 or H01M4/13. Empty for all patents."""

    @classmethod
    def parse(cls, typed: str) -> "Field":
        match = _CODE.fullmatch("".join(typed.upper().split()).rstrip("*$"))
        if not match:
            raise MsabertError(
                f"{typed} is no CPC code.",
                Remedy("Write {cpc} like H, H01, H01M, H01M4 or H01M4/13, one code at a time."),
            )
        top, subclass, group, subgroup = match.groups("")
        return cls(top + subclass + group + (f"/{subgroup}" if subgroup not in ("", "00") else ""))

    def __str__(self) -> str:
        return self.code or "all fields"

    @property
    def prefix(self) -> str:
        """How its symbols start. A main group is a whole number: H01M1 does not hold H01M10/052."""
        return self.code + ("/" if len(self.code) > 4 and "/" not in self.code else "")

    def holds(self, symbols: Sequence[str]) -> bool:
        return not self.code or any(symbol.startswith(self.prefix) for symbol in symbols)

    def broader(self) -> list["Field"]:
        codes = (self.code.partition("/")[0], self.code[:4], self.code[:3], self.code[:1])
        return [Field(code) for code in dict.fromkeys(codes) if code != self.code]
