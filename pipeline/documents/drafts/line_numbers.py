"""The numbers in the margin of a plain text, on every line or on every fifth."""

import re

_LEADING = re.compile(r"\s*(\d{1,4})(\s+|$)")


def without_line_numbers(lines: list[str]) -> list[str]:
    """A number counts if it rises with the lines, empty ones counted or not."""
    filled = [at for at, line in enumerate(lines) if line.strip()]
    found = {at: number for at in filled if (number := _LEADING.match(lines[at]))}
    values = {at: int(number[1]) for at, number in found.items()}
    step = 1 if len(found) > max(8, 0.9 * len(filled)) else 5
    linked: set[int] = set()
    for order in (range(len(lines)), filled):
        for first, second in zip(order, order[step:], strict=False):
            if (
                first in values
                and values[first] % step == 0
                and values.get(second) == values[first] + step
            ):
                linked |= {first, second}
    apart = {at for at, number in found.items() if values[at] % step == 0 and number[2] != " "}
    if not (linked & apart or len(linked) > 2):
        return lines
    return [
        line[found[at].end() :] if at in linked or at in apart else line
        for at, line in enumerate(lines)
    ]
