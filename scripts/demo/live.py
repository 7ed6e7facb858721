"""The demo with a real model: one delegation, its receipt, and a verdict on how the model did."""

import json
import os
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import local_server
from stage import CannotStart, Failed, Json, Stage, private_environment, say

FILE = "shipping.py"
PROMPT = f"What is the value of FLAT_RATE in {FILE}?"
# Only the file tells the answer, so a model cannot guess it.
ANSWER = re.compile(r"\b4\.?95\b")

PROVIDERS = (
    "ANTHROPIC|OPENAI|DEEPSEEK|DASHSCOPE|QWEN|MOONSHOT|KIMI|ZAI|GLM|GEMINI|OPENROUTER|GROQ|MISTRAL"
    "|KIMI_CODING|ZAI_CODING"
)
SETTING = re.compile(
    rf"""^ *(?:export +)?((?:{PROVIDERS})_(?:API_KEY|AUTH_TOKEN|BASE_URL|API_BASE)) *= *["']?([^"'\s#][^"'\s]*)""",
    re.MULTILINE,
)


def users_environment() -> dict[str, str]:
    """Adds the providers' settings in ./.env, which depute would not find from the copy of the project."""
    file = Path(".env")
    # Dropping all that is not printable ASCII takes care of CRLF, a byte-order mark and UTF-16.
    text = re.sub(rb"[^\n -~]", b"", file.read_bytes()).decode() if file.is_file() else ""
    unset = {name: value for name, value in SETTING.findall(text) if not os.environ.get(name)}
    return dict(os.environ) | unset


def finds_a_model(stage: Stage) -> bool:
    """Whether depute has a model. One that is set up but does not work is an error, not a reason to download."""
    doctor = stage.run(stage.binary, "doctor", "--json", quiet=True)
    if not doctor.stdout:
        raise CannotStart(f"`depute doctor` failed. {doctor.stderr.strip()}")
    findings = {finding["name"]: finding for finding in json.loads(doctor.stdout)}
    finding = findings.get("model") or findings["configuration"]
    if finding["summary"].startswith("no model is set up"):
        return False
    if finding["status"] == "error":
        raise CannotStart(f"{finding['summary']}\nPut that right and run this again, or try ./demo --scripted.")
    say(f"The model {finding['summary']}.")
    return True


def judge(code: int, result: Json) -> None:
    children = result["agents"][1:]
    facts = {
        "The model delegated": bool(children),
        f"A child's receipt shows that it read {FILE}": any(FILE in read_by(child) for child in children),
        "The answer is right (495)": bool(ANSWER.search(result["text"])),
        "The run completed": code == 0,
    }
    say("\n".join(f"{fact}: {'yes' if holds else 'NO'}" for fact, holds in facts.items()))
    if not all(facts.values()):
        raise Failed("the model did not do the task. The report page shows where it went wrong.")


def read_by(agent: Json) -> list[str]:
    return list(agent["receipt"]["read"]) if agent["receipt"] else []


def add_agent_types(folder: Path) -> None:
    """Lists one kind of child for the root, so that a small model has no choice to get wrong."""
    shutil.copytree(Path(__file__).with_name("agents"), folder)
    for built_in in ("explore", "plan", "review"):
        (folder / f"{built_in}.md").write_text("---\ndescription: Unused\nhidden: true\ntools: read_file\n---\n")


def play(binary: Path, scratch: Path, page: Path, gguf: Path | None) -> None:
    stage = Stage(binary, scratch, users_environment())
    add_agent_types(stage.project / ".depute/agents")
    stage.copy_example()
    with ExitStack() as servers:
        if gguf or not finds_a_model(stage):
            if not gguf:
                say("There is no key and no local server, so this needs a small model. ./demo --scripted needs none.")
            address = servers.enter_context(local_server.serving(gguf, scratch / "server.log"))
            # The user's keys would win over this server, and their skills and tools would fill its window.
            stage.environment = private_environment(scratch) | {"LLAMACPP_BASE_URL": address}
            if not finds_a_model(stage):
                raise CannotStart(f"depute found no model at {address}.")
        say(
            "The task is kept small, in a copy of docs/example. The root can only delegate, and is told which type\n"
            "of child to ask for. The child can only read. Without a GPU, allow a minute or two."
        )
        code = stage.show("run", "--agent", "lead", PROMPT)
    result = stage.result()
    for child in result["agents"][1:]:
        say(f"The root got this report from {child['id']}. depute wrote the receipt from what the child really did.")
        stage.show_receipt(child)
    stage.write_page(result["session"], page)
    judge(code, result)
