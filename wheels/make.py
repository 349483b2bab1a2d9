"""Build a wheel for each platform into dist/, on Linux. One serves Python 3.11 and later.

Needs micromamba, and `pip install --group wheels`.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from targets import HEADERS, ROOT, TARGETS, WORK, Target, run


def compiler(target: Target) -> dict[str, str]:
    """The variables with which setuptools uses zig and the target's headers."""
    python, numpy = target.python(bare=True), WORK / f"numpy-{target.conda}"
    if not numpy.exists():
        target.install(numpy, "numpy>=2")
    zig = [sys.executable, "-m", "ziglang", "cc", "-target", target.triple]
    headers = python / ("include" if target.is_windows else f"include/python{HEADERS}")
    flags = [f"-I{headers}", f"-I{numpy}/numpy/_core/include", "-DPy_LIMITED_API=0x030B0000"]
    link = [*zig, "-shared", "-s"]
    if target.is_windows:
        link += [str(python / "libs" / "python3.lib"), f"-Wl,--out-implib,{WORK}/unused.lib"]
    elif "macos" in target.triple:
        link += ["-undefined", "dynamic_lookup"]
    return {
        "CC": shlex.join(zig),
        "CFLAGS": shlex.join([*flags, "-DNDEBUG", "-fno-sanitize=undefined"]),
        "LDSHARED": shlex.join(link),
        "SETUPTOOLS_EXT_SUFFIX": ".pyd" if target.is_windows else ".abi3.so",
    }


def build(name: str, *command: str | Path, **env: str) -> None:
    """Run setup.py for a target. A fresh folder keeps removed modules out of the wheel."""
    folder = WORK / f"build-{name}"
    shutil.rmtree(folder, ignore_errors=True)
    env |= compiler(TARGETS[name]) | {"SAPWOOD_TARGET": name}
    run(sys.executable, "setup.py", "-q", "build", "--build-base", folder, *command, **env)


def make_wheel(name: str) -> Path:
    tag = TARGETS[name].tag
    for old in ROOT.glob(f"dist/sapwood-*-abi3-{tag}.whl"):
        old.unlink()
    build(name, "bdist_wheel", "--py-limited-api=cp311", f"--plat-name={tag}")
    (wheel,) = ROOT.glob(f"dist/sapwood-*-abi3-{tag}.whl")
    run(sys.executable, "-m", "abi3audit", "--strict", wheel)
    if name.startswith("linux"):
        report = subprocess.check_output(
            [sys.executable, "-m", "auditwheel", "show", "--json", wheel]
        )
        if (needed := json.loads(report)["overall_tag"]) != tag:
            sys.exit(f"{wheel.name} is tagged {tag}, but auditwheel finds {needed}")
    return wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; by default all")
    parser.add_argument("--check", action="store_true", help="only compile and link, unoptimised")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"unknown target {min(unknown)}")
    for name in arguments.targets or TARGETS:
        if arguments.check:
            build(name, SAPWOOD_OPTIMIZE="-O0")
            print(f"{name} compiles and links", flush=True)
        else:
            print(make_wheel(name), flush=True)


if __name__ == "__main__":
    main()
