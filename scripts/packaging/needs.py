"""Reads from a binary which systems can run it, so that no package claims more than that."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

ELF_MACHINES = {62: "x86_64", 183: "aarch64"}
SHT_DYNAMIC, SHT_GNU_VERNEED, DT_NEEDED = 6, 0x6FFFFFFE, 1
# The libraries that a manylinux wheel may take from the system, as far as a Rust program uses them.
SYSTEM_LIBRARY = re.compile(r"lib[cm]\.so\.6|libdl\.so\.2|libpthread\.so\.0|lib(rt|util|gcc_s)\.so\.1|ld-linux-.*")
# Rust itself supports no older glibc.
OLDEST_GLIBC = (2, 17)
NAMED_GLIBC_VERSIONS = {"GLIBC_ABI_DT_RELR": (2, 36)}

MACH_O_MACHINES = {0x01000007: "x86_64", 0x0100000C: "arm64"}
LC_VERSION_MIN_MACOSX, LC_BUILD_VERSION = 0x24, 0x32


class Unsupported(Exception):
    """No true package can be made."""


@dataclass(frozen=True)
class Needs:
    system: str
    machine: str
    wheel_platform: str


def needs_of(binary: bytes) -> Needs:
    try:
        if binary.startswith(b"\x7fELF\x02\x01"):
            return elf_needs(binary)
        if binary.startswith(b"\xcf\xfa\xed\xfe"):
            return mach_o_needs(binary)
    except (LookupError, ValueError, struct.error) as error:
        raise Unsupported("the binary is damaged, or is for a processor other than x86-64 and ARM64") from error
    raise Unsupported("the binary is not a 64-bit program for Linux or macOS")


def elf_needs(binary: bytes) -> Needs:
    machine = ELF_MACHINES[struct.unpack_from("<H", binary, 18)[0]]
    table, entry_size, count = struct.unpack_from("<Q10xHH", binary, 40)
    sections = [struct.unpack_from("<4xI16xQQII", binary, table + index * entry_size) for index in range(count)]
    libraries: list[str] = []
    versions: list[str] = []
    for kind, start, size, names, entries in sections:
        if kind == SHT_DYNAMIC:
            pairs = struct.iter_unpack("<qQ", binary[start : start + size])
            libraries += [text_at(binary, sections[names][1] + name) for tag, name in pairs if tag == DT_NEEDED]
        elif kind == SHT_GNU_VERNEED:
            versions += [text_at(binary, sections[names][1] + name) for name in version_names(binary, start, entries)]
    if others := [name for name in libraries if not SYSTEM_LIBRARY.fullmatch(name)]:
        raise Unsupported(f"the binary needs {', '.join(others)}, which not every system has")
    major, minor = max([OLDEST_GLIBC, *(glibc_version(name) for name in versions if name.startswith("GLIBC_"))])
    platform = f"manylinux_{major}_{minor}_{machine}"
    if (major, minor) == (2, 17):
        # Before version 20.3, pip knew only this name.
        platform = f"manylinux2014_{machine}.{platform}"
    return Needs("linux", machine, platform)


def text_at(binary: bytes, start: int) -> str:
    return binary[start : binary.index(0, start)].decode()


def version_names(binary: bytes, library: int, libraries: int) -> Iterator[int]:
    """Walks the list of libraries, and each one's list of the symbol versions that the binary asks of it."""
    for _ in range(libraries):
        count, to_first, to_next_library = struct.unpack_from("<2xH4xII", binary, library)
        version = library + to_first
        for _ in range(count):
            name, to_next = struct.unpack_from("<8xII", binary, version)
            yield name
            version += to_next
        library += to_next_library


def glibc_version(name: str) -> tuple[int, int]:
    if numbers := re.match(r"GLIBC_(\d+)\.(\d+)", name):
        return int(numbers[1]), int(numbers[2])
    if name not in NAMED_GLIBC_VERSIONS:
        raise Unsupported(f"the binary needs {name}, and it is not known which glibc has that")
    return NAMED_GLIBC_VERSIONS[name]


def mach_o_needs(binary: bytes) -> Needs:
    processor, commands = struct.unpack_from("<4xI8xI", binary)
    machine, start = MACH_O_MACHINES[processor], 32
    for _ in range(commands):
        kind, size = struct.unpack_from("<II", binary, start)
        if kind in (LC_VERSION_MIN_MACOSX, LC_BUILD_VERSION):
            minor, major = struct.unpack_from("<xBH", binary, start + (12 if kind == LC_BUILD_VERSION else 8))
            if major >= 11 and minor > 0:
                # From macOS 11 on, installers match only whole versions.
                major, minor = major + 1, 0
            return Needs("darwin", machine, f"macosx_{major}_{minor}_{machine}")
        start += size
    raise Unsupported("the binary does not say which macOS it needs")
