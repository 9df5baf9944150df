"""What only a real process shows: signals, pipes, full disks and encodings."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import jsurr as js

posix_only = pytest.mark.skipif(os.name != "posix", reason="it uses POSIX signals and files")
COMMAND = [sys.executable, "-m", "jsurr"]
SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
PROBLEM = f'[inputs."{SIGMA}"]\ndistribution = "uniform"\nlow = 0\nhigh = 1\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.getbasetemp()))
    monkeypatch.chdir(tmp_path)
    Path("problem.toml").write_text(PROBLEM, "utf-8")
    rows = "".join(f"{a / 8},{3 * a + a % 2}\n" for a in (3, 0, 7, 1, 5, 8, 2, 6))
    Path("runs.csv").write_text(f"{SIGMA},y\n{rows}", "utf-8")


# Like a long XLA program, this call is deaf to signals for many minutes.
SAVING_SLOWLY = """
import hashlib, pathlib, signal
from jsurr import __main__
from jsurr.cli import main
from jsurr.io.drafts import draft_of

def command(prog_name):
    with draft_of(pathlib.Path("runs.csv")) as file:
        file.write(b"half")
        print("writing", flush=True)
        hashlib.pbkdf2_hmac("sha256", b"", b"", 10**9)

main.app = command
signal.signal(signal.SIGINT, signal.default_int_handler)
__main__.main()
"""


@posix_only
def test_ctrl_c_ends_a_long_call_and_leaves_the_files_as_they_were():
    before = {path: path.read_bytes() for path in Path().iterdir()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SAVING_SLOWLY], **pipes) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20) == (b"", b"Interrupted.\n")
        finally:
            process.kill()
    assert process.returncode == 130
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_is_an_error_of_one_line():
    with open("/dev/full", "wb") as full:
        command = [*COMMAND, "doe", "problem.toml", "-n", "5"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "No space left" in result.stderr


@posix_only
def test_fit_saves_though_nobody_reads_its_output():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "fit", "runs.csv", "--model", "linear", "--save", "m.jsurr"]
    status = subprocess.run(command, stdout=writer, stderr=writer).returncode
    os.close(writer)
    assert (status, js.load("m.jsurr").runs.input_names) == (141, (SIGMA,))


def test_output_is_utf_8_whatever_the_streams_encoding(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    printed = subprocess.check_output([*COMMAND, "doe", "problem.toml", "-n", "5"])
    assert printed.decode("utf-8").splitlines()[0] == SIGMA


@pytest.mark.parametrize(
    "words",
    [
        ["doe", "problem.toml", "-n", "5"],
        ["predict", "m.jsurr", "runs.csv", "--json"],
        ["suggest", "m.jsurr", "-n", "2"],
        ["export", "m.jsurr", "--to", "c"],
    ],
    ids=lambda words: words[0],
)
def test_out_holds_what_would_be_printed_and_never_replaces_an_input(jsurr, words):
    jsurr("fit", "runs.csv", "--model", "linear", "--save", "m.jsurr")
    written = jsurr(*words, "--out", "result")
    assert (written.exit_code, written.stdout) == (0, "")
    assert Path("result").read_bytes() == jsurr(*words).stdout_bytes
    for source in filter(Path.exists, map(Path, words)):
        before, refused = source.read_bytes(), jsurr(*words, "--out", source.absolute())
        assert (refused.exit_code, source.read_bytes()) == (1, before)
        assert "already uses that file" in refused.stderr


@posix_only
def test_a_new_file_has_the_usual_permissions_and_a_replaced_one_keeps_its_own(jsurr):
    Path("runs.csv").chmod(0o640)
    for name in ("new.csv", "runs.csv"):
        jsurr("doe", "problem.toml", "-n", "5", "--out", name)
    assert Path("new.csv").stat().st_mode == Path("problem.toml").stat().st_mode
    assert Path("runs.csv").stat().st_mode & 0o777 == 0o640
    assert len(list(Path().iterdir())) == 3
