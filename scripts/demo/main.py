"""Watch depute delegate on a copy of a small sample project.

The model is the one that depute finds: by a provider's key (in the environment or in ./.env), by your
settings, or on a local server that is running. If there is none, a small one is downloaded and served.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import live
import scripted
from stage import ROOT, CannotStart, Failed, say

EPILOG = """\
DEPUTE=PATH names the binary. Otherwise the demo takes a built or installed one, or makes a debug build.
It exits with 0 if all went as told, 1 if not, and 2 if it could not start."""


def find_binary() -> Path:
    if named := os.environ.get("DEPUTE"):
        if not (found := shutil.which(named)):
            raise CannotStart(f"DEPUTE is '{named}', which is not a program.")
        return Path(found).absolute()
    debug, release = (ROOT / "target" / profile / "depute" for profile in ("debug", "release"))
    built = [path for path in (debug, release) if path.is_file()]
    if found := str(max(built, key=os.path.getmtime)) if built else shutil.which("depute"):
        say(f"Using {found}. Set DEPUTE to choose another binary.")
        return Path(found).absolute()
    if not shutil.which("cargo"):
        raise CannotStart("cargo is missing. Install Rust with rustup, or set DEPUTE to a built binary.")
    say("depute is not built yet. Making a debug build, which takes a few minutes once.")
    if subprocess.call(["cargo", "build", "--locked", "-p", "depute", "--target-dir", "target"], cwd=ROOT) != 0:
        raise CannotStart("the build failed. Its errors are above.")
    return debug


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "./demo", description=__doc__, epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    model = parser.add_mutually_exclusive_group()
    model.add_argument("--scripted", action="store_true", help="use no model: needs no key and no download")
    model.add_argument("--gguf", type=Path, metavar="FILE", help="serve this local model, even if there is another")
    page = ROOT / "target/demo.html"
    parser.add_argument("--page", type=Path, metavar="FILE", default=page, help="the report page (target/demo.html)")
    arguments = parser.parse_args()
    if arguments.gguf and not arguments.gguf.is_file():
        parser.error(f"--gguf needs a model file, and '{arguments.gguf}' is not one")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    # Leaving through an exception stops the server and removes the copy.
    for ending in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(ending, lambda number, _frame: sys.exit(128 + number))
    try:
        binary, page = find_binary(), arguments.page.resolve()
        with TemporaryDirectory(prefix="depute-demo-", ignore_cleanup_errors=True) as scratch:
            if arguments.scripted:
                scripted.play(binary, Path(scratch), page)
            else:
                live.play(binary, Path(scratch), page, arguments.gguf)
    except KeyboardInterrupt:
        return 130
    except Failed as failure:
        print(f"\ndemo: FAILED: {failure}", file=sys.stderr)
        return 1
    except (CannotStart, OSError) as obstacle:
        print(f"\ndemo: {obstacle}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
