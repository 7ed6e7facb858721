"""Builds the binary and has it packed. scripts/release describes the options."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from needs import Unsupported, needs_of
from packages import ROOT, Release, write_archive, write_npm_package, write_wheel

GLIBC = "2.17"
ZIG_TOOLS = ["ziglang==0.17.1", "cargo-zigbuild==0.24.1"]


def path_with_zigbuild() -> str:
    """A PATH that has cargo-zigbuild, whose linker can aim at an older glibc than this system's."""
    path = os.environ.get("PATH", os.defpath)
    if shutil.which("cargo-zigbuild"):
        return path
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    venv = cache / "depute-release-tools" / "-".join(ZIG_TOOLS).replace("==", "-")
    if not (venv / "ready").exists():
        print(f"release: installing {' and '.join(ZIG_TOOLS)} into {venv}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], stdout=sys.stderr, check=True)
        install = [str(venv / "bin/pip"), "install", "-q", "--disable-pip-version-check", *ZIG_TOOLS]
        subprocess.run(install, stdout=sys.stderr, check=True)
        (venv / "ready").touch()
    return f"{venv / 'bin'}{os.pathsep}{path}"


def build(options: list[str]) -> Path:
    given = {option.partition("=")[0] for option in options}
    is_linux = platform.system() == "Linux"
    command = ["cargo", "zigbuild" if is_linux else "build", "--locked", "-p", "depute", *options]
    command += ["--manifest-path", str(ROOT / "Cargo.toml"), "--message-format", "json-render-diagnostics"]
    if not given & {"--profile", "--release", "-r"}:
        command.append("--release")
    if is_linux and "--target" not in given:
        command += ["--target", f"{platform.machine()}-unknown-linux-gnu.{GLIBC}"]
    environment = os.environ | ({"PATH": path_with_zigbuild()} if is_linux else {})
    built = subprocess.run(command, env=environment, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    # Only cargo knows where its options and configuration put the binary.
    for message in (json.loads(line) for line in built.stdout.splitlines() if line.startswith("{")):
        if message.get("executable") and message["target"]["name"] == "depute":
            return Path(message["executable"])
    raise Unsupported("cargo built no binary with these options")


def main(options: list[str]) -> None:
    named = os.environ.get("DEPUTE")
    if named and options:
        raise Unsupported("with DEPUTE set nothing is built, so cargo's options would have no effect")
    binary = (Path(named) if named else build(options)).absolute()
    needs = needs_of(binary.read_bytes())
    version = subprocess.check_output([binary, "--version"], encoding="utf-8").split()[-1]
    release = Release(binary, version, needs)
    target = Path(os.environ.get("CARGO_TARGET_DIR") or ROOT / "target")
    out = Path(os.environ.get("OUT") or target / "dist")
    out.mkdir(parents=True, exist_ok=True)
    # A failure leaves no partial package behind.
    with TemporaryDirectory(dir=out) as drafts:
        for draft in [write(release, Path(drafts)) for write in (write_archive, write_wheel, write_npm_package)]:
            print(draft.replace(out / draft.name))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (Unsupported, OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"release: {failure}")
