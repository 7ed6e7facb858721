"""An environment for Harbor that needs no Docker: a folder of this machine stands for the container's root."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

CONTAINER_PATH = re.compile(r"(?<![\w/.-])/(?=(?:app|installed-agent|logs|tests)\b)")
INSTALLS_PACKAGES = re.compile(r"\b(?:apt-get|dnf|yum|apk) (?:update|install|add)\b")


class StandIn(BaseEnvironment):
    @staticmethod
    def type():
        return "stand-in"

    @property
    def root(self):
        return Path(os.environ["STAND_IN_ROOTS"], self.environment_name)

    def local(self, text):
        return CONTAINER_PATH.sub(f"{self.root}/", str(text))

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        for folder in ["app", "home", "logs/agent", "logs/artifacts", "logs/verifier"]:
            (self.root / folder).mkdir(parents=True)

    async def stop(self, delete):
        pass

    async def upload_file(self, source_path, target_path):
        shutil.copyfile(source_path, self.local(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.local(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copyfile(self.local(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.local(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        env = self._merge_env(env) or {}
        # Docker would show both the command and its variables in the list of processes.
        with (self.root / "commands.jsonl").open("a") as commands:
            print(json.dumps([command, env]), file=commands)
        if INSTALLS_PACKAGES.search(command):
            return ExecResult(return_code=1, stderr="The stand-in installs nothing on this machine.")
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                ["bash", "-c", self.local(command)],
                cwd=self.local(cwd or "/app"),
                env={"PATH": os.environ["PATH"], "HOME": str(self.root / "home"), **env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
            # As with Docker, the command runs on if this wait is cancelled.
            code = await asyncio.to_thread(process.wait)
            output.seek(0)
            return ExecResult(return_code=code, stdout=output.read())
