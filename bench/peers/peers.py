"""How to start each agent against the scripted server."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from settings import DEPUTE, KEY, PROJECT, PROMPT, ROOT, URL

MODULES = ROOT / "npm/node_modules"
NPM = MODULES / ".bin"
VENV = ROOT / "venv/bin"
CODEX_BINARY = MODULES / "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"


@dataclass(frozen=True)
class Peer:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # by path under HOME
    spawn: dict[str, object] = field(default_factory=dict)  # extra arguments of the call that starts a child
    explore: dict[str, object] = field(default_factory=dict)  # and those that make the child read-only


def depute() -> Peer:
    server = ["--api", "openai-chat", "--base-url", f"{URL}/v1", "--model", "mock-model"]
    return Peer(
        argv=[str(DEPUTE), "run", *server, "--context-window", "200000", "--max-parallel", "64", PROMPT],
        env={"DEPUTE_API_KEY": KEY},
        explore={"agent_type": "explore"},
    )


def codex(config: str = "", program: str = f"{NPM}/codex", sandbox: str = "workspace-write", **spawn: object) -> Peer:
    toml = f"""model_provider = "mock"
check_for_update_on_startup = false
{config}
[analytics]
enabled = false
[feedback]
enabled = false
[model_providers.mock]
name = "mock"
base_url = "{URL}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
"""
    return Peer(
        argv=[program, "exec", "--sandbox", sandbox, PROMPT],
        env={"MOCK_KEY": KEY},
        files={".codex/config.toml": toml},
        spawn=spawn,
    )


def claude(*args: str, background: bool = False) -> Peer:
    offline = [
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_AUTOUPDATER",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    ]
    return Peer(
        argv=[f"{NPM}/claude", "-p", PROMPT, *args],
        env={"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": KEY, **dict.fromkeys(offline, "1")},
        spawn={"subagent_type": "general-purpose", "run_in_background": background},
        explore={"subagent_type": "Explore"},
    )


def opencode() -> Peer:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{URL}/v1", "apiKey": KEY},
        "models": {"mock-model": {"limit": {"context": 200000, "output": 32000}}},
    }
    config = {"model": "mock/mock-model", "autoupdate": False, "share": "disabled", "provider": {"mock": provider}}
    disabled = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE"]
    return Peer(
        argv=[f"{NPM}/opencode", "run", "--title", "bench", PROMPT],
        env={f"OPENCODE_DISABLE_{feature}": "1" for feature in disabled},
        files={".config/opencode/opencode.json": json.dumps(config)},
        spawn={"subagent_type": "general"},
        explore={"subagent_type": "explore"},
    )


def pi(*, subagents: bool = False) -> Peer:
    provider = {"baseUrl": f"{URL}/v1", "api": "openai-completions", "apiKey": KEY, "models": [{"id": "mock-model"}]}
    files = {".pi/agent/models.json": json.dumps({"providers": {"mock": provider}})}
    if subagents:  # the example extension in Pi's own package, less its agents' `model:` lines
        example = MODULES / "@earendil-works/pi-coding-agent/examples/extensions/subagent"
        for name in ("index.ts", "agents.ts"):
            files[f".pi/agent/extensions/subagent/{name}"] = (example / name).read_text()
        for name in ("worker.md", "scout.md"):
            files[f".pi/agent/agents/{name}"] = re.sub(r"(?m)^model:.*\n", "", (example / "agents" / name).read_text())
    return Peer(
        argv=[f"{NPM}/pi", "--provider", "mock", "--model", "mock-model", "-p", PROMPT],
        env={"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"},
        files=files,
        spawn={"agent": "worker"},
        explore={"agent": "scout"},
    )


def corecoder() -> Peer:
    return Peer(
        argv=[f"{VENV}/corecoder", "--yes", "-p", PROMPT],
        env={"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{URL}/v1"},
    )


def nanobot() -> Peer:
    config = {
        "agents": {"defaults": {"model": "mock-model", "provider": "custom"}},
        "providers": {"custom": {"apiKey": KEY, "apiBase": f"{URL}/v1"}},
    }
    return Peer(
        argv=[f"{VENV}/nanobot", "agent", "-w", str(PROJECT), "-m", PROMPT],
        files={".nanobot/config.json": json.dumps(config)},
        spawn={"wait": True},
    )


# Functions, so that measuring one agent does not need the files of the others.
PEERS: dict[str, Callable[[], Peer]] = {
    "depute": depute,
    "codex": codex,
    "claude": claude,
    "opencode": opencode,
    "pi": pi,
    "corecoder": corecoder,
    "nanobot": nanobot,
    "codex-native": partial(codex, program=str(CODEX_BINARY)),  # without the Node launcher
    "codex-nosandbox": partial(codex, sandbox="danger-full-access"),
    "codex-readonly": partial(codex, sandbox="read-only"),
    "codex-wide": partial(
        codex, "[features.multi_agent_v2]\nmax_concurrent_threads_per_session = 65", fork_turns="none"
    ),
    "claude-bg": partial(claude, background=True),
    "claude-bash": partial(claude, "--allowedTools", "Bash"),
    "pi-ext": partial(pi, subagents=True),
}
