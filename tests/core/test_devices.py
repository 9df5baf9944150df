import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("devices")


def run(devices, *arguments_of_each):
    settings = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    command = [sys.executable, Path(__file__).with_name("on_devices.py")]
    processes = [
        subprocess.Popen([*command, *own], env=settings, stdout=subprocess.PIPE, text=True)
        for own in arguments_of_each
    ]
    try:
        return [json.loads(p.communicate(timeout=240)[0].splitlines()[-1]) for p in processes]
    finally:
        for process in processes:
            process.kill()
            process.communicate()


@pytest.fixture(scope="module")
def alone():
    return run(1, [])[0]


def assert_same(found, alone, devices):
    assert (found["devices"], found["shared"], alone["shared"]) == (devices, True, False)
    for name in ("folds", "predictions", "risk", "gradient"):
        np.testing.assert_allclose(found[name], alone[name], rtol=1e-8, atol=1e-9)


def test_four_devices_give_the_results_of_one(alone):
    assert_same(run(4, [])[0], alone, 4)


def test_two_processes_give_the_results_of_one(alone):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    for found in run(1, [port, "0"], [port, "1"]):
        assert_same(found, alone, 2)
