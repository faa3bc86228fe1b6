"""install.py, with real environments and a real pip, against an index on this machine."""

import os
import platform
import re
import subprocess
import sys
import threading
import tomllib
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from packaging.requirements import Requirement

import install
from tests.conftest import ROOT

PINS = (ROOT / "requirements.txt").read_text()
TORCH = re.search(r"^torch==(.+)$", PINS, re.MULTILINE)[1]

posix = pytest.mark.skipif(os.name == "nt", reason="It puts shell scripts on PATH.")


def publish(index, version):
    """Put an empty wheel that is called torch into an index's folder."""
    (index / "torch").mkdir(parents=True)
    info = f"torch-{version}.dist-info"
    with zipfile.ZipFile(index / "torch" / f"torch-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    """The address of /usual, which is pip's default, and /cpu. pip knows of no other."""
    publish(tmp_path / "usual", TORCH)
    publish(tmp_path / "cpu", f"{TORCH}+cpu")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"{url}/usual")
        monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield url
        server.shutdown()


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Write a shell script into the only folder on PATH."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    return write


def test_a_half_made_environment_is_mended_and_gets_the_cpu_build(tmp_path, indexes, capsys):
    folder = tmp_path / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python = install.environment(folder)
    assert "made again" in capsys.readouterr().out

    install.install_cpu_torch(python, f"{indexes}/absent")
    assert "3 GB of CUDA" in capsys.readouterr().out

    install.install_cpu_torch(python, f"{indexes}/cpu")
    assert install.pip_install(python, f"torch=={TORCH}")
    assert install.environment(folder) == python
    assert [one.name for one in folder.rglob("torch-*")] == [f"torch-{TORCH}+cpu.dist-info"]

    capsys.readouterr()
    install.install_cpu_torch(python, f"{indexes}/absent")
    assert capsys.readouterr().out == ""


@posix
@pytest.mark.parametrize(
    ("system", "nvidia_smi", "flags", "takes_cpu_build"),
    [
        ("Linux", None, [], True),
        ("Linux", "echo NVIDIA-SMI has failed; exit 9", [], True),
        ("Linux", "echo 'GPU 0: NVIDIA H100'", [], False),
        ("Linux", None, ["--cuda"], False),
        ("Windows", None, [], False),
    ],
)
def test_only_linux_without_a_gpu_asks_for_the_cpu_build(
    program, tmp_path, monkeypatch, system, nvidia_smi, flags, takes_cpu_build
):
    if nvidia_smi:
        program("nvidia-smi", nvidia_smi)
    program("python", f'echo "$@" >> "{tmp_path}/calls"')
    monkeypatch.setattr(install, "environment", lambda _: tmp_path / "python")
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(sys, "argv", ["install.py", "--extras", "cluster", *flags])
    install.main()
    calls = (tmp_path / "calls").read_text()
    assert (f"torch=={TORCH}+cpu" in calls) == takes_cpu_build
    assert "pip install -r requirements.txt -e .[cluster]" in calls


@posix
@pytest.mark.parametrize("status", [0, 1])
def test_pip_runs_after_uv_whether_or_not_that_worked(program, tmp_path, monkeypatch, status):
    program("python", f'echo "$@" >> "{tmp_path}/calls"; [ "$2" != uv ] || exit {status}')
    monkeypatch.setattr(install, "environment", lambda _: tmp_path / "python")
    monkeypatch.setattr(sys, "argv", ["install.py", "--uv", "--cuda"])
    install.main()
    _, by_uv, by_pip, _ = (tmp_path / "calls").read_text().splitlines()
    assert by_uv.startswith("-m uv pip install") and by_uv.endswith("-r requirements.txt -e .")
    assert by_pip == "-m pip install -r requirements.txt -e ."


@posix
@pytest.mark.parametrize("version", ["3.10", "3.15"])
def test_an_unsuitable_python_gives_way_to_one_on_path(program, monkeypatch, version):
    monkeypatch.setattr(sys, "executable", program("python3", f"echo {version}"))
    with pytest.raises(SystemExit, match=r"need Python 3\.11 to 3\.14"):
        install.suitable_python()
    program("python3.12", "echo 3.12")
    assert install.suitable_python() == ("python3.12", "3.12")


@posix
def test_a_python_without_venv_is_told_its_package(program, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", program("python3", '[ "$1" = -c ] && echo 3.12'))
    with pytest.raises(SystemExit, match=r"apt install python3\.12-venv"):
        install.environment(tmp_path / ".venv")


@pytest.mark.parametrize(
    ("machine", "release", "said"),
    [("x86_64", "15.1", "Intel Macs"), ("arm64", "13.6", "macOS 14")],
)
def test_macs_without_wheels_are_refused(monkeypatch, machine, release, said):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (release, ("", "", ""), machine))
    with pytest.raises(SystemExit, match=said):
        install.check_system()


def test_every_dependency_has_a_pin_in_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ranges = {one.name: one.specifier for one in map(Requirement, project["dependencies"])}
    pins = dict(line.split(";")[0].split("==") for line in PINS.splitlines())
    assert pins.keys() == ranges.keys()
    assert [name for name, version in pins.items() if version not in ranges[name]] == []
