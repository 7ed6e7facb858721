"""The three packages. Each installs the binary itself as the command, so no launcher stands between it and the user."""

import base64
import hashlib
import io
import json
import re
import stat
import subprocess
import tarfile
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from needs import Needs, Unsupported

ROOT = Path(__file__).resolve().parents[2]
SUMMARY = "A terminal coding agent built around sub-agents whose reports are checked."
COMPLETIONS = {
    "bash": "bash-completion/completions/depute",
    "zsh": "zsh/site-functions/_depute",
    "fish": "fish/vendor_completions.d/depute.fish",
}
NOTICES = {"LICENSE": ROOT / "LICENSE", "MODEL-DATA.md": ROOT / "crates/depute-model/data/README.md"}

Files = dict[str, bytes]


@dataclass(frozen=True)
class Release:
    binary: Path
    version: str
    needs: Needs


def write_archive(release: Release, folder: Path) -> Path:
    """An archive that is laid out like an installation prefix."""
    files = {"bin/depute": release.binary.read_bytes()}
    for shell, name in COMPLETIONS.items():
        files[f"share/{name}"] = subprocess.check_output([release.binary, "completions", shell])
    with TemporaryDirectory() as pages:
        subprocess.run([release.binary, "man", pages], stdout=subprocess.DEVNULL, check=True)
        files |= {f"share/man/man1/{page.name}": page.read_bytes() for page in Path(pages).iterdir()}
    manual = [path for path in (ROOT / "docs").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    for path in [ROOT / "README.md", ROOT / "ARCHITECTURE.md", ROOT / "CHANGELOG.md", *manual]:
        files[f"share/doc/depute/{path.relative_to(ROOT)}"] = path.read_bytes()
    files |= notices("share/doc/depute/")
    name = f"depute-{release.version}-{release.needs.machine}-{release.needs.system}"
    return write_tar(folder / f"{name}.tar.gz", name, files)


def write_wheel(release: Release, folder: Path) -> Path:
    version, platform = python_version(release.version), release.needs.wheel_platform
    program, info = f"depute-{version}.data/scripts/depute", f"depute-{version}.dist-info"
    metadata = ["Metadata-Version: 2.4", "Name: depute", f"Version: {version}", f"Summary: {SUMMARY}"]
    metadata += ["License-Expression: MIT", *(f"License-File: {name}" for name in NOTICES)]
    metadata += ["Description-Content-Type: text/markdown", ""]
    wheel = ["Wheel-Version: 1.0", "Generator: depute", "Root-Is-Purelib: false"]
    wheel += [f"Tag: py3-none-{name}" for name in platform.split(".")]
    files = {
        program: release.binary.read_bytes(),
        f"{info}/METADATA": lines(metadata) + (ROOT / "README.md").read_bytes(),
        f"{info}/WHEEL": lines(wheel),
    } | notices(f"{info}/licenses/")
    record = [f"{name},sha256={digest(content)},{len(content)}" for name, content in files.items()]
    files[f"{info}/RECORD"] = lines([*record, f"{info}/RECORD,,"])
    path = folder / f"depute-{version}-py3-none-{platform}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if name == program else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def write_npm_package(release: Release, folder: Path) -> Path:
    system, cpu = release.needs.system, "x64" if release.needs.machine == "x86_64" else "arm64"
    manifest = {
        "name": "depute",
        "version": release.version,
        "description": SUMMARY,
        "license": "MIT",
        "bin": {"depute": "bin/depute"},
        "os": [system],
        "cpu": [cpu],
        **({"libc": ["glibc"]} if system == "linux" else {}),
    }
    files = {
        "package.json": lines([json.dumps(manifest, indent=2)]),
        "bin/depute": release.binary.read_bytes(),
        "README.md": (ROOT / "README.md").read_bytes(),
    }
    return write_tar(folder / f"depute-{release.version}-{system}-{cpu}.tgz", "package", files | notices(""))


def python_version(version: str) -> str:
    """Python's spelling of a version of Cargo's: 1.2.0-rc.1 is 1.2.0rc1."""
    if not (parts := re.fullmatch(r"(\d+\.\d+\.\d+)(?:-(?:(a)lpha|(b)eta|(rc))\.?(\d+))?", version)):
        raise Unsupported(f"a wheel cannot have the version {version}")
    return "".join(parts.groups(""))


def notices(prefix: str) -> Files:
    return {prefix + name: path.read_bytes() for name, path in NOTICES.items()}


def lines(texts: list[str]) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()


def digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def write_tar(path: Path, top: str, files: Files) -> Path:
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for name, content in sorted(files.items()):
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size, entry.mtime = len(content), int(time.time())
            entry.mode = 0o755 if name == "bin/depute" else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return path
