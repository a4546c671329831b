"""The claim parser beside the USPTO's XML, on claims that are printed as wrapped plain text.

python -m benchmarks.claims week/*.zip
"""

import argparse
import random
import re
import textwrap
import zipfile
from collections import Counter
from collections.abc import Iterator

from lxml import etree

from msabert.notices import collected
from msabert.patent.claims import claim_faults, numbered_claims
from msabert.pipeline.sources.drafts.drafts import typed_claims
from msabert.pipeline.sources.formats.record import claim_lines


def claim_sets(path: str) -> Iterator[list[etree._Element]]:
    parser = etree.XMLParser(recover=True, resolve_entities=False)
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            for found in re.finditer(rb"(?s)<claims[ >].*?</claims>", archive.read(name)):
                yield etree.fromstring(found[0], parser).findall("claim")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--show", type=int, default=0, help="examples of each kind to print")
    options, counts, draw = parser.parse_args(), Counter[str](), random.Random(0)

    def note(kind: str, example: object) -> None:
        counts[kind] += 1
        if counts[kind] <= options.show:
            print(f"{kind}: {str(example)[:260]}")

    for claims in (claims for path in options.files for claims in claim_sets(path)):
        texts, width = (
            [" ".join(claim_lines([claim]).split()) for claim in claims],
            draw.randint(50, 100),
        )
        live = [
            n
            for n, text in enumerate(texts)
            if not re.search(r"(?i)cancel|deleted", text[:30]) or len(text) > 50
        ]
        printed = draw.choice(["\n", "\n\n"]).join(textwrap.fill(text, width) for text in texts)
        with collected(private=True):
            found = numbered_claims(parsed := typed_claims(printed, "claims"))
        counts["applications"] += 1
        if len(found) != len(live):
            note("another count", [line[:70] for line in sorted(set(parsed.split("\n")) ^ set(texts))])
            continue
        for claim, number in zip(found, live, strict=True):
            marked = [
                re.search(r"\d+", "".join(map(str, ref.itertext())))
                for ref in claims[number].iter("claim-ref")
            ]
            stated = {int(digits[0]) for digits in marked if digits}
            counts["claims"] += 1
            if not stated <= set(claim.refers_to) or bool(stated) != bool(claim.refers_to):
                note("other references", (stated, claim.refers_to[:5], claim.text))
        if faults := claim_faults(parsed):
            note("warned", (faults[:2], [text[:40] for text in texts[:2]]))
            counts.update({"warned: " + re.sub(r"\d+", "N", fault) for fault in faults})
    print(f"{counts['applications']:,} applications, {counts['claims']:,} claims")
    print(f"The same count: {1 - counts['another count'] / counts['applications']:.2%}")
    print(f"The same references: {1 - counts['other references'] / counts['claims']:.2%}")
    for kind in sorted(kind for kind in counts if kind.startswith("warned")):
        print(f"{kind}: {counts[kind] / counts['applications']:.2%}")


if __name__ == "__main__":
    main()
