"""Set up .venv beside this file, then run the demo or the tests. Needs only Python.

python3 bootstrap.py demo [OPTIONS]    python3 bootstrap.py test [PYTEST OPTIONS]
python3 bootstrap.py install           set up for the tests, and run nothing

pip's own variables apply: PIP_NO_INDEX=1 PIP_FIND_LINKS=FOLDER installs from a folder of wheels.
"""

import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = str(ENVIRONMENT / "bin" / "python")
PYTEST = [PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder"]
ACTIONS = {
    "demo": ("demo", [str(ENVIRONMENT / "bin" / "wordgauss"), "demo"]),
    "test": ("dev", PYTEST),
    "install": ("dev", []),
}


def install(extra: str) -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = ENVIRONMENT / f"installed-{extra}-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if stamp.exists():
        return
    print(f"installing wordgauss[{extra}] into {ENVIRONMENT}", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
    command = [PYTHON, "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", f".[{extra}]"]
    if subprocess.run([*command, "--no-compile"], cwd=ROOT).returncode:
        sys.exit("the install failed; pip's message is above")
    # pip would compile on one core, the packages' own tests too. Like it, skip what does not parse.
    compile_all = [PYTHON, "-W", "ignore", "-m", "compileall", "-qq", "-j0", "-x", "/tests/"]
    subprocess.run([*compile_all, "lib"], cwd=ENVIRONMENT)
    stamp.touch()


def why_unsupported(python: tuple, system: str, machine: str) -> str:
    if not (3, 11) <= python <= (3, 13):
        return "the demo and the tests need Python 3.11 to 3.13: gensim has no wheel for later ones"
    if system != "linux" and (system, machine) != ("darwin", "arm64"):
        return "training needs Linux or an Apple-silicon Mac; for queries alone, run pip install ."
    return ""


def main() -> None:
    if reason := why_unsupported(sys.version_info[:2], sys.platform, platform.machine()):
        sys.exit(reason)
    if len(sys.argv) < 2 or sys.argv[1] not in ACTIONS:
        sys.exit(__doc__)
    extra, command = ACTIONS[sys.argv[1]]
    install(extra)
    if sys.argv[1] == "test":
        os.chdir(ROOT)
    if command:
        os.execv(command[0], command + sys.argv[2:])


if __name__ == "__main__":
    main()
