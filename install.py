"""Create .venv and install MIA Dashboard into it, with the pinned libraries.

`make` calls this, and so can you where there is no make. It uses only the standard library, and
starts on a Python that is too old, so that it can say so.
"""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
# Every pin in requirements.txt has a wheel for these.
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
OLDEST_MACOS = 14
UV = "uv==0.13.15"

_VERSION = "import sys; print('%d.%d' % sys.version_info[:2])"
_TORCH_VERSION = "from importlib.metadata import version; print(version('torch'))"


def main() -> None:
    parser = argparse.ArgumentParser(description="Install MIA Dashboard into .venv.")
    parser.add_argument("--extras", default="", help="any of cluster, sign-in and dev, with commas")
    parser.add_argument("--cuda", action="store_true", help="on Linux, assume an NVIDIA GPU")
    parser.add_argument("--cpu-index", default=CPU_INDEX, help="a mirror of PyTorch's CPU index")
    parser.add_argument("--uv", action="store_true", help="fetch with uv, which is quicker")
    options = parser.parse_args()

    check_system()
    python = environment(ROOT / ".venv")
    if platform.system() == "Linux" and not (options.cuda or has_nvidia_gpu()):
        install_cpu_torch(python, options.cpu_index)
    project = f".[{options.extras}]" if options.extras else "."
    wanted = ("-r", "requirements.txt", "-e", project)
    if options.uv:
        install_with_uv(python, *wanted)
    if not pip_install(python, *wanted):
        sys.exit("pip could not install everything, and says why above. Mend that, and try again.")
    torch = answer(python, "-c", _TORCH_VERSION)
    say(f"Installed, with PyTorch {torch}. Start the dashboard with {python.with_name('mia')}")


def check_system() -> None:
    if platform.system() != "Darwin":
        return
    if platform.machine() != "arm64":
        sys.exit(
            "Intel Macs are not supported, as PyTorch is no longer built for them. On Apple "
            "silicon, use a Python that is built for arm64."
        )
    if int(platform.mac_ver()[0].split(".")[0]) < OLDEST_MACOS:
        sys.exit(f"The pinned libraries need macOS {OLDEST_MACOS} or later.")


def environment(folder: Path) -> Path:
    """The Python of the virtual environment in `folder`, which is made anew unless it works."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if answer(python, "-c", "import pip; " + _VERSION) in PYTHONS:
        return python
    base, version = suitable_python()
    if folder.exists():
        say(f"{folder.name} is incomplete, or its Python does not suit, so it is made again.")
    say(f"Creating {folder.name} with Python {version}.")
    if subprocess.call([base, "-m", "venv", "--clear", str(folder)]):
        sys.exit(
            f"Python could not create {folder.name}. On Debian or Ubuntu, run "
            f"`sudo apt install python{version}-venv`, and try again."
        )
    return python


def suitable_python() -> tuple[str, str]:
    """This Python and its version, or else the newest on PATH that the pins support."""
    for command in (sys.executable, *(f"python{version}" for version in reversed(PYTHONS))):
        version = answer(command, "-c", _VERSION)
        if version in PYTHONS:
            return command, version
    sys.exit(
        f"The pinned libraries need Python {PYTHONS[0]} to {PYTHONS[-1]}, and this is "
        f"{platform.python_version()}. Install one of those, and run install.py with it, or "
        f"name it to make: make run PYTHON=/path/to/python{PYTHONS[-1]}"
    )


def has_nvidia_gpu() -> bool:
    return answer("nvidia-smi", "--list-gpus").startswith("GPU")


def install_cpu_torch(python: Path, index: str) -> None:
    """On Linux, PyPI's PyTorch brings CUDA. The CPU build meets the same pin, so pip keeps it."""
    pins = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pin = next(line for line in pins if line.startswith("torch=="))
    installed = answer(python, "-c", _TORCH_VERSION)
    if f"torch=={installed}" in (pin, f"{pin}+cpu"):
        return
    say(f"No NVIDIA GPU was found, so pip looks for PyTorch's CPU build, also at {index}")
    # Without its dependencies, so that nothing but PyTorch comes from that index.
    options = ("--no-deps", "--index-url", index, "--retries", "1", "--timeout", "20")
    if not pip_install(python, *options, f"{pin}+cpu"):
        say(
            "The CPU build could not be had, so the usual build is installed instead. It works "
            "the same, but brings about 3 GB of CUDA packages. To avoid that, press Ctrl+C and "
            "name a mirror with install.py's --cpu-index."
        )


def install_with_uv(python: Path, *arguments: str) -> None:
    """uv fetches packages side by side. It ignores pip's settings, so pip still runs after it."""
    command = [str(python), "-m", "uv", "pip", "install", "--python", str(python), *arguments]
    if not pip_install(python, UV) or subprocess.call(command, cwd=ROOT):
        say("uv could not install everything, so pip does the rest.")


def pip_install(python: Path, *arguments: str) -> bool:
    return subprocess.call([str(python), "-m", "pip", "install", *arguments], cwd=ROOT) == 0


def answer(program: Path | str, *arguments: str) -> str:
    """What a command prints; or nothing, if it is missing or fails."""
    try:
        done = subprocess.run([str(program), *arguments], capture_output=True, text=True)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.strip()


def say(message: str) -> None:
    print(f"==> {message}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Stopped. Run it again to go on.")
