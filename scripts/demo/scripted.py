"""The demo without a model: a false report, a check, a merge and an undo, each verified after it is shown."""

from pathlib import Path

from scripted_model import Call, Reply, serving
from stage import Failed, Json, Stage, private_environment, say

TESTS = "python3 -m unittest"
FILE = "shipping.py"
FIRST_TASK = "Fix the failing test."
SECOND_TASK = "Make shipping free from exactly $50."


def edit(old: str, new: str) -> Call:
    return Call("edit_file", {"path": FILE, "old_string": old, "new_string": new})


ROOT_REPLIES: list[Reply] = [
    Call("task", {"description": "fix the test", "prompt": FIRST_TASK}),
    "The sub-agent's receipt shows no change and no test run, so the test still fails.",
    Call("task", {"description": "try again", "prompt": SECOND_TASK, "check": TESTS, "isolation": "worktree"}),
    "The fix met its check, and waits in the worktree of a2.",
]
CHILD_REPLIES: dict[str, list[Reply]] = {
    FIRST_TASK: [Call("read_file", {"path": FILE}), f"I fixed {FILE}, and all tests pass."],
    SECOND_TASK: [
        Call("read_file", {"path": FILE}),
        edit("cents > FREE_FROM", "cents > 50"),
        "Shipping is now free from $50.",
        edit("cents > 50", "cents >= FREE_FROM"),
        f"I changed the comparison at {FILE}:6.",
    ],
}


def script(messages: list[Json]) -> Reply:
    """Returns an agent's next line. One that has no more repeats its last."""
    told = "".join(str(message["content"]) for message in messages if message["role"] == "user")
    replies = next((replies for task, replies in CHILD_REPLIES.items() if task in told), ROOT_REPLIES)
    turn = sum(message["role"] == "assistant" for message in messages)
    return replies[min(turn, len(replies) - 1)]


def expect(holds: bool, fact: str) -> None:
    if not holds:
        raise Failed(f"it is not true that {fact}.")


def delegate(stage: Stage, child: str, *arguments: str) -> Json:
    """Runs the root, and returns the result of the child that it should start."""
    expect(stage.show("run", *arguments) == 0, "the run completed")
    agents: dict[str, Json] = {agent["id"]: agent for agent in stage.result()["agents"]}
    expect(child in agents, f"the root started {child}")
    return agents[child]


def tests_pass(stage: Stage) -> bool:
    done = stage.run("python3", "-B", "-m", "unittest", quiet=True)
    print(f"$ {TESTS}\n{done.stderr.strip().splitlines()[-1]}", flush=True)
    return done.returncode == 0


def catch_a_false_report(stage: Stage) -> None:
    say("1. A false report. A child reads one file and claims a fix. depute holds that against what it did.")
    child = delegate(stage, "a1", "Have a sub-agent fix the failing test.")
    stage.show_receipt(child)
    codes = [warning["code"] for warning in child["receipt"]["warnings"]]
    expect(codes.count("unsupported_claim") == 2, "both false claims were caught")


def enforce_a_check(stage: Stage) -> None:
    say("2. A check. The next child has its own worktree. Its first fix is wrong, so its check sends it back.")
    # The rule is for a system without a sandbox, where depute would ask before it ran the check.
    options = ["--continue", "--allow", f"Bash({TESTS})"]
    child = delegate(stage, "a2", *options, f"Try again in a worktree, with {TESTS} as the check.")
    stage.show_receipt(child)
    outcomes = [run["outcome"] for run in child["receipt"]["runs"]]
    expect(outcomes == ["failed", "passed"] and child["status"] == "completed", "the check failed and then passed")


def merge(stage: Stage) -> None:
    say("3. A merge. The project's own files are untouched until you take the child's work.")
    expect(not tests_pass(stage), "the fix stayed in the worktree")
    expect(stage.show("worktrees", "merge", "a2") == 0 and tests_pass(stage), "the merge brought the fix in")


def undo(stage: Stage, original: bytes) -> None:
    say("4. An undo. It takes the merge back, so the test fails again.")
    expect(stage.show("undo") == 0 and not tests_pass(stage), "the undo took the fix back")
    expect((stage.project / FILE).read_bytes() == original, f"{FILE} is as it was")


def play(binary: Path, scratch: Path, page: Path) -> None:
    say(
        "SCRIPTED DEMO: no model runs. The agents' replies were written in advance, and token counts are estimates.\n"
        "depute, its tools and its verdicts are real. They work on a copy of docs/example, where one test fails."
    )
    with serving(script) as address:
        model = {"DEPUTE_BASE_URL": address, "DEPUTE_MODEL": "scripted", "DEPUTE_CONTEXT_WINDOW": "200000"}
        stage = Stage(binary, scratch, private_environment(scratch) | model)
        stage.copy_example()
        original = (stage.project / FILE).read_bytes()
        catch_a_false_report(stage)
        enforce_a_check(stage)
    # A merge is stored as a session of its own, so this one is the last only until then.
    session = stage.result()["session"]
    merge(stage)
    undo(stage, original)
    stage.write_page(session, page)
    say("All four steps happened as told. The model was scripted: run ./demo to see a real one.")
