"""The platforms that get a wheel, and a Python for each, fetched with micromamba."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "wheels"
# Compile against the oldest Python that the wheels serve. Later headers take None to be immortal
# and drop references to it, which crashes 3.11.
HEADERS = "3.11"
PYTHON = "3.12"  # that the tests run on


@dataclass(frozen=True)
class Target:
    """One platform, by the names that zig, conda and pip give it."""

    triple: str
    conda: str
    tag: str
    library_tags: tuple[str, ...] = ()  # further tags that its libraries' wheels may have

    @property
    def is_windows(self) -> bool:
        return self.conda == "win-64"

    def python(self, bare: bool = False) -> Path:
        """The folder of its Python. A bare one has headers to compile against, and cannot run."""
        version = HEADERS if bare else PYTHON
        folder = WORK / f"{'headers' if bare else 'python'}-{version}-{self.conda}"
        if not (folder / "include").exists():
            create = ["micromamba", "create", "-qy", "-p", folder, "--platform", self.conda]
            create += ["--override-channels", "-c", "conda-forge", *["--no-deps"] * bare]
            systems = {"GLIBC": "2.36", "OSX": "12.0", "WIN": "10"}
            env = {f"CONDA_OVERRIDE_{name}": release for name, release in systems.items()}
            run(*create, f"python={version}", **env)
        return folder

    def install(self, folder: Path, *requirements: str | Path) -> None:
        """Install its wheels of some packages into a folder."""
        tags = [f"--platform={tag}" for tag in (self.tag, *self.library_tags)]
        options = ["-q", "--no-compile", "--only-binary=:all:", f"--python-version={PYTHON}"]
        pip = [sys.executable, "-m", "pip", "install", "--upgrade"]
        run(*pip, *options, *tags, "--target", folder, *requirements)


def _linux(machine: str, conda: str) -> Target:
    others = (f"manylinux2014_{machine}", f"manylinux_2_28_{machine}")
    return Target(f"{machine}-linux-gnu.2.17", conda, f"manylinux_2_17_{machine}", others)


TARGETS = {
    "linux-x86_64": _linux("x86_64", "linux-64"),
    "linux-aarch64": _linux("aarch64", "linux-aarch64"),
    "win-amd64": Target("x86_64-windows-gnu", "win-64", "win_amd64"),
    "macosx-11.0-arm64": Target("aarch64-macos.11.0", "osx-arm64", "macosx_11_0_arm64"),
}


def run(*command: str | Path, **env: str) -> None:
    """Run a command in the project's folder with more variables. Show its output if it fails."""
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if done.returncode:
        sys.exit(f"{done.stdout.decode(errors='replace')}\nFailed: {' '.join(map(str, command))}")
