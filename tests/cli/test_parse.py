import json
import subprocess
import sys
from pathlib import Path

from msabert.storage.patents.sources import SCHEMA
from tests.full_text import grant


def test_patents_go_to_stdout_and_skips_to_stderr(tmp_path, command):
    (tmp_path / "week.xml").write_text(grant() + grant("09000002")[:-60] + grant("09000003"))
    outcome = command("parse", tmp_path / "week.xml")
    rows = [json.loads(line) for line in outcome.out.splitlines()]
    assert (outcome.code, [row["id"] for row in rows]) == (0, ["US9000001", "US9000003"])
    assert (list(rows[0]), rows[0]["filing_date"]) == (SCHEMA.names, "2012-02-29")
    assert "US9000002: malformed XML" in outcome.err


def test_its_output_reads_back_as_the_same_documents(tmp_path, command):
    (tmp_path / "week.xml").write_text(grant())
    (tmp_path / "week.jsonl").write_text(first := command("parse", tmp_path / "week.xml").out)
    origin = {"variant": "own", "format": "own-json", "source": "week.jsonl"}
    assert json.loads(command("parse", tmp_path / "week.jsonl").out) == json.loads(first) | origin


def test_a_bad_file_fails_the_command_after_the_others_are_read(tmp_path, command):
    (tmp_path / "a.xml").write_text("<html>Try later</html>")
    (tmp_path / "b.xml").write_text(grant())
    outcome = command("parse", tmp_path)
    assert (outcome.code, json.loads(outcome.out)["id"]) == (1, "US9000001")
    assert "a.xml is an HTML" in outcome.err


def test_a_file_whose_only_document_is_broken_fails(tmp_path, command):
    (tmp_path / "a.xml").write_text(grant()[:-60])
    assert command("parse", tmp_path / "a.xml").code == 1


def test_a_reader_that_leaves_early_is_no_error(tmp_path):
    (tmp_path / "week.xml").write_text(grant() * 1000)
    arguments = [Path(sys.executable).with_name("msabert"), "parse", tmp_path / "week.xml"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (b"Error" in process.stderr.read(), process.wait()) == (False, 0)
