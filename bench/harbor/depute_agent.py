"""depute as an installed agent of Harbor. docs/eval.md says how to run it."""

import json
import shlex
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from harbor.agents.agent_auth_resolution import (
    ModelConnectionSpec,
    ResolvedModelConnection,
    require_api_key_for_default_endpoint,
)
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import (
    AgentAuthenticationError,
    ApiRateLimitError,
    ApiResponseStalledError,
    ApiUsageLimitError,
    BaseInstalledAgent,
    ErrorPattern,
    ModelNotFoundError,
    NetworkConnectionError,
    UnknownApiError,
    with_prompt_template,
)
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.models.agent.context import AgentContext
from harbor.models.model_api_format import ModelApiFormat
from pydantic import Field, FilePath

BINARY = "/installed-agent/depute"
# The state stays out of the logs, because it holds copies of the workspace for undo.
HOME = "/installed-agent/depute-home"
DEPUTE = f"env DEPUTE_HOME={HOME} {BINARY}"

# These endings are the agent's own doing, so they are not errors. But a server that is silent also ends in `stalled`.
OWN_ENDINGS = {"completed", "turn_limit", "budget_limit", "stalled", "check_failed", "blocked"}
SILENT_SERVER = "raise --stall-timeout"

# depute's words for a provider's failures. Harbor would count one that it does not recognise against the agent.
# Harbor's own patterns are left out, because they also match the model's words, such as a task named "Rate limits".
PROVIDER_FAILURES = {
    "refused the API key": AgentAuthenticationError,
    "has no quota left|has reached a limit that lasts": ApiUsageLimitError,
    "is not a model that the server offers": ModelNotFoundError,
    "is unreachable": NetworkConnectionError,
    "is rate limited": ApiRateLimitError,
    "Try again later, or choose another": UnknownApiError,
    SILENT_SERVER: ApiResponseStalledError,
}

# For each provider as Harbor names it: depute's name, and the variable from which depute takes the key.
PROVIDERS = {
    "anthropic": ("anthropic", "ANTHROPIC_API_KEY"),
    "dashscope": ("qwen", "DASHSCOPE_API_KEY"),
    "deepseek": ("deepseek", "DEEPSEEK_API_KEY"),
    "gemini": ("gemini", "GEMINI_API_KEY"),
    "groq": ("groq", "GROQ_API_KEY"),
    "mistral": ("mistral", "MISTRAL_API_KEY"),
    "moonshot": ("kimi", "MOONSHOT_API_KEY"),
    "openai": ("openai", "OPENAI_API_KEY"),
    "openrouter": ("openrouter", "OPENROUTER_API_KEY"),
    "zai": ("glm", "ZAI_API_KEY"),
}
APIS = {
    ModelApiFormat.ANTHROPIC_MESSAGES: "anthropic",
    ModelApiFormat.OPENAI_CHAT_COMPLETIONS: "openai-chat",
    ModelApiFormat.OPENAI_RESPONSES: "openai-responses",
}

# depute ends its commands' processes when it exits, but some verifiers expect a server that is still running.
INSTRUCTIONS = """\
Every process that you start is stopped when you finish. If the task needs one to keep running afterwards, start it as
`setsid env -i PATH="$PATH" HOME="$HOME" COMMAND </dev/null >/dev/null 2>&1 &`, and then check that it is up.
"""

# The first signal lets depute end its commands and store what was spent. It gets ten seconds for that.
STOP = f"""\
pid=$(cat {HOME}/pid) && kill "$pid" || exit 0
for _ in $(seq 50); do kill -0 "$pid" || exit 0; sleep 0.2; done
kill -9 "$pid"
"""


class DeputeOptions(InstalledAgentOptions):  # type: ignore[misc]
    binary: FilePath = Field(description="A depute binary for the task's system, or a release archive that holds one.")
    flags: str = Field(default="", description="More options for `depute run`, such as '--max-depth 0'.")


class Depute(BaseInstalledAgent):  # type: ignore[misc]
    capabilities = AgentCapabilities(atif=True, base_url=True, reasoning_effort=True, native_web_tools=True)
    options_model = DeputeOptions
    options: DeputeOptions
    MODEL_CONNECTION = ModelConnectionSpec(supported_api_formats=list(APIS))
    ERROR_PATTERNS = [ErrorPattern(*pair) for pair in PROVIDER_FAILURES.items()]

    @staticmethod
    def name() -> str:
        return "depute"

    @classmethod
    def check_model_credentials(cls, connection: ResolvedModelConnection, **_: Any) -> None:
        """Refuses a model that cannot be reached before any container is built."""
        model_settings(connection)
        require_api_key_for_default_endpoint(connection, cls.name())

    def get_version_command(self) -> str:
        return f"{BINARY} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        # Harbor installs certificates without looking first, which would fail in a task that has no network.
        bundles = "test -e /etc/ssl/certs/ca-certificates.crt || test -e /etc/pki/tls/certs/ca-bundle.crt"
        certificates = ("ca_certificates",) if (await environment.exec(bundles)).return_code else ()
        await self.ensure_system_dependencies(environment, ("bash", "git", *certificates))
        with tempfile.TemporaryDirectory() as folder:
            await environment.upload_file(unpacked(self.options.binary, Path(folder)), BINARY)
        # A binary for another processor or C library should fail here, and not pass for a failed task.
        await self.exec_as_root(environment, f"chmod 755 {BINARY} && {BINARY} --version")

    @with_prompt_template  # type: ignore[untyped-decorator]
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        settings = model_settings(self.model_connection)
        files = {
            # Harbor puts a command's variables on Docker's command line, so the key travels in a file.
            "settings": "".join(f"export {name}={shlex.quote(value)}\n" for name, value in settings.items()),
            # Without the space, depute would take a leading path for the name of a skill.
            "instruction": f" {instruction}" if instruction.startswith("/") else instruction,
            "AGENTS.md": INSTRUCTIONS,
        }
        await self._upload_home(environment, files)
        logs = shlex.quote(str(self.environment_logs_dir))
        command = (
            f". {HOME}/settings && rm {HOME}/settings && echo $$ >{HOME}/pid && "
            f"exec {DEPUTE} run {shlex.join(self._flags())} - "
            f"<{HOME}/instruction >{logs}/result.json 2>{logs}/progress.txt"
        )
        try:
            ran = await environment.exec(command)
        except BaseException:
            # A time-out only abandons the command, and depute would go on working while the verifier runs.
            await environment.exec(STOP)
            raise
        finally:
            result = last_object((await environment.exec(f"cat {logs}/result.json")).stdout or "")
            # With -C among the flags, the session is not the last one of this folder.
            session = shlex.quote(result.get("session", "last"))
            await environment.exec(f"{DEPUTE} show {session} --atif -o {logs}/trajectory.json")
        if result.get("status") not in OWN_ENDINGS or SILENT_SERVER in result.get("error", ""):
            # Harbor sorts errors by their words, so it gets the cause alone where there is one.
            cause = result.get("error") or (await environment.exec(f"tail -n 5 {logs}/progress.txt")).stdout
            failure = ExecResult(return_code=ran.return_code, stdout=cause, stderr=ran.stderr)
            raise self._classify_exec_error("depute run", failure)

    def populate_context_post_run(self, context: AgentContext) -> None:
        try:
            trajectory = json.loads((self.logs_dir / "trajectory.json").read_bytes())
            totals, result = trajectory["final_metrics"], trajectory["extra"]["result"]
        except (OSError, ValueError, KeyError) as error:
            self.logger.warning("depute left no trajectory: %s", error)
            return
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals.get("total_cost_usd")
        warnings = [warning["code"] for warning in result["receipt"]["warnings"]]
        context.metadata = {"status": result["status"], "warnings": warnings}

    def _flags(self) -> list[str]:
        flags = ["--output", "json", *shlex.split(self.options.flags)]
        if effort := self.options.reasoning_effort:
            flags += ["--effort", effort]
        if self.options.disable_web_search:
            flags += ["--deny", "WebFetch", "--deny", "WebSearch"]
        # The container is the sandbox. Tasks install packages and write anywhere, and nobody could approve that.
        if not any(flag.split("=")[0] == "--mode" for flag in flags):
            flags += ["--mode", "full"]
        return flags

    async def _upload_home(self, environment: BaseEnvironment, files: dict[str, str]) -> None:
        """Puts the files in a folder that only the agent's user can enter."""
        user = shlex.quote((await self.exec_as_agent(environment, "id -u")).stdout.split()[-1])
        await self.exec_as_root(environment, f"mkdir -p {HOME} && chmod 700 {HOME}")
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).write_text(text, encoding="utf-8")
                await environment.upload_file(Path(folder, name), f"{HOME}/{name}")
        await self.exec_as_root(environment, f"chown -R {user} {HOME}")


def model_settings(connection: ResolvedModelConnection) -> dict[str, str]:
    """Returns the variables that point depute at the model that Harbor has chosen."""
    if not connection.model_id:
        raise ValueError("depute needs a model. Give one with --model PROVIDER/NAME.")
    api = APIS[connection.model_api_format] if connection.model_api_format else None
    if url := connection.user_supplied_base_url:
        api = api or ("anthropic" if connection.provider == "anthropic" else None)
        settings = {"DEPUTE_MODEL": connection.model_id, "DEPUTE_BASE_URL": url, "DEPUTE_API_KEY": connection.api_key}
    elif connection.provider in PROVIDERS:
        provider, variable = PROVIDERS[connection.provider]
        settings = {"DEPUTE_MODEL": f"{provider}/{connection.model_id}", variable: connection.api_key}
    else:
        raise ValueError(f"depute needs --base-url, or a model of one of these providers: {', '.join(PROVIDERS)}.")
    return {name: value for name, value in {**settings, "DEPUTE_API": api}.items() if value}


def unpacked(source: Path, folder: Path) -> Path:
    """Returns the binary itself, after copying it into the folder if the source is a release archive."""
    if not source.name.endswith((".tar.gz", ".tgz")):
        return source.resolve()
    with tarfile.open(source) as archive:
        for member in archive:
            if member.name.endswith("/bin/depute") and (content := archive.extractfile(member)):
                (folder / "depute").write_bytes(content.read())
                return folder / "depute"
    raise ValueError(f"{source} holds no NAME/bin/depute. Make an archive with scripts/release.")


def last_object(output: str) -> dict[str, Any]:
    """Returns the result object, or an empty one. Some environments mix their own messages into the output."""
    lines = [line for line in output.split("\n") if line.startswith("{")]
    try:
        return dict(json.loads(lines[-1]))
    except (IndexError, ValueError):
        return {}
