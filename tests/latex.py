"""Compile tables as a paper would."""

import re
import shutil
import subprocess

import pytest

has_latex = bool(shutil.which("pdflatex"))
needs_latex = pytest.mark.skipif(not has_latex, reason="needs pdflatex")


def faults(parts, folder):
    """What does not fit the pages of a default article."""
    start, body = r"\documentclass{article}\usepackage{booktabs}\begin{document}", "\n\n".join(parts)
    (folder / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, input=b"")
    assert done.returncode == 0 and (folder / "paper.pdf").exists(), done.stdout[-2000:]
    return re.findall(rb"Overfull.*|Float too large.*", done.stdout)
