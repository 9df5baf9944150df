import dataclasses
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import jsurr as js
from jsurr.io.archive import read_archive, write_archive


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "line.jsurr"
    js.save(path, js.fit(js.ResponseSurface(1), [0, 1, 2], [[1, 0], [3, 1], [5, 2]]))
    return path


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    assert old in entries["jsurr.json"]
    entries["jsurr.json"] = entries["jsurr.json"].replace(old, new)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def test_several_outputs(saved):
    np.testing.assert_allclose(js.load(saved)(10), [21, 10])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-40]), "damaged"),
        (lambda path: path.write_text("a,b\n1,2\n"), "not a file that js.save wrote"),
        (lambda path: path.unlink(), "no such file"),
        (lambda path: rewrite(path, b'"version": ', b'"version": 9'), "newer jsurr"),
        (lambda path: rewrite(path, b'"version": ', b'"version": -'), "damaged"),
        (lambda path: rewrite(path, b'"float64"', b'"object"'), "damaged"),
        (lambda path: rewrite(path, b'"polynomial"', b'"os.system"'), "damaged"),
        (lambda path: rewrite(path, b'"shape": [2, 2]', b'"shape": [4]'), "damaged"),
    ],
)
def test_bad_files(saved, damage, message):
    damage(saved)
    with pytest.raises(ValueError, match=f"line.jsurr.*{message}"):
        js.load(saved)


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(ValueError, match="No space left"):
        js.save(saved, js.fit(js.ResponseSurface(1), [0, 1, 2], [0, 0, 0]))
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@dataclasses.dataclass
class Earlier:
    values: np.ndarray


@dataclasses.dataclass
class Later(Earlier):
    unit: str = "m"


@pytest.mark.parametrize("dtype", [float, np.float32, int, np.int32, bool])
def test_arrays_keep_their_type_and_a_new_field_takes_its_default(tmp_path, dtype):
    values = np.array([[0, 1, 1]], dtype)
    write_archive(tmp_path / "a.jsurr", Earlier(values), {"thing": Earlier})
    found = read_archive(tmp_path / "a.jsurr", {"thing": Later}, lambda content: None)
    np.testing.assert_array_equal(found.values, values, strict=True)
    assert found.unit == "m"


SAMPLES = Path(__file__).parents[1] / "samples" / "version-1"


@pytest.mark.parametrize("saved_again", [False, True])
def test_files_of_version_1_open_whole(tmp_path, saved_again):
    def opened(name):
        found = js.load(SAMPLES / name)
        js.save(tmp_path / name, found)
        return js.load(tmp_path / name) if saved_again else found

    expected = json.loads((SAMPLES / "expected.json").read_text())
    blend, project = opened("blend.jsurr"), opened("project.jsurr")
    found = [member(np.array(expected["points"])) for member in blend.members]
    np.testing.assert_allclose(found, expected["members"], rtol=1e-9)
    np.testing.assert_allclose(project(project.runs.x[:3]), expected["project"], rtol=1e-9)
    assert project.as_dict() == expected["summary"]
    assert project.runs.inputs.correlations == {("normal", "gumbel"): pytest.approx(0.3)}
    assert project.predict(SAMPLES / "points.csv").y_high.notna().all()


def test_saving_again_follows_a_link_and_keeps_a_file_private(saved):
    saved.chmod(0o600)
    (link := saved.with_name("link.jsurr")).symlink_to(saved)
    js.save(link, js.fit(js.ResponseSurface(1), [0, 1, 2], [4, 4, 4]))
    assert (link.is_symlink(), saved.stat().st_mode & 0o777, js.load(saved)(1)) == (True, 0o600, 4)


def test_only_a_plain_file_is_replaced(saved):
    os.mkfifo(pipe := saved.with_name("pipe"))
    with pytest.raises(ValueError, match="cannot be written"):
        js.save(pipe, js.load(saved))
    assert pipe.is_fifo()
