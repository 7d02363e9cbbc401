"""Build the wheel, install it in a new environment outside the checkout, and run the main job where nothing can be
written: not the working folder, not the installed package, not the home folder.

It needs only the standard library, so it can run while the tests' own environment is being installed.
"""

import json
import os
import subprocess
import tempfile
import venv
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
MAIN_JOB = "trace fused-lasso --synthetic 7 --seed 6 --alpha 0.01:1000 --json"
LARGE_JOB = "--signal y --method least-squares --count 1 --json"


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise SystemExit(f"wheel check failed: {complaint}")


def pip(environment: Path, *words: str | Path) -> None:
    subprocess.run([environment / "bin/pip", "--quiet", "--disable-pip-version-check", *words], check=True)


def build(environment: Path, folder: Path) -> Path:
    pip(environment, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    [wheel] = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (path for name in ("*.py", "*.pyi", "*.txt", "py.typed") for path in (ROOT / "pathtrace").rglob(name))
    source = {path.relative_to(ROOT).as_posix() for path in files}
    require(shipped == source, f"the wheel and the source differ in {sorted(shipped ^ source)}")
    return wheel


def install(wheel: Path, folder: Path) -> Path:
    pip(folder, "install", "--no-compile", wheel)
    # Permissions do not bind root, but nobody can make a folder where a file stands.
    [package] = folder.glob("lib/python*/site-packages/pathtrace")
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    return folder / "bin/pathtrace"


def run_main_job(command: Path, scratch: Path) -> None:
    work, home, figure = scratch / "work", scratch / "home", scratch / "map.png"
    work.mkdir(mode=0o555)
    home.touch()
    signal = scratch / "signal.csv"
    signal.write_text("y\n" + "\n".join(str(k % 7 + 50 * (k >= 20_000)) for k in range(50_000)))

    def run(*words: str | Path) -> tuple[Any, str]:
        environment = {"PATH": os.defpath, "HOME": str(home)}
        done = subprocess.run([command, *words], cwd=work, env=environment, capture_output=True, text=True)
        require(done.returncode == 0, done.stderr)
        return json.loads(done.stdout), done.stderr

    counts, said = run(*MAIN_JOB.split(), "--plot", figure)
    require((counts["T_path"], counts["M_path"]) == (168, 516), f"wrong counts in {counts}")
    require("Compiling" not in said, "a small problem waited for the compiler")
    changes, said = run("changes", signal, *LARGE_JOB.split())
    require(changes["after"] == [20_000], f"wrong change points in {changes}")
    require("Compiling" in said, "a run that compiles does not say so")
    require(figure.read_bytes().startswith(b"\x89PNG"), "the figure is no PNG file")
    require(not any(work.iterdir()), "the command wrote into its working folder")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        environment = scratch / "environment"
        venv.create(environment, symlinks=True, with_pip=True)
        wheel = build(environment, scratch / "dist")
        run_main_job(install(wheel, environment), scratch)
    print(f"{wheel.name} installs, and runs the main job from a read-only folder")


if __name__ == "__main__":
    main()
