"""Drives `depute mcp` with the official MCP SDK. Usage: mcp_client.py SCENARIO COMMAND..."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters


def connect(mode: str = "auto") -> Client:
    return Client(StdioServerParameters(command=sys.argv[2], args=sys.argv[3:], env=dict(os.environ)), mode=mode)


async def call(client: Client, tool: str, **arguments: Any) -> tuple[str, Any]:
    result = await client.call_tool(tool, arguments)
    text = result.content[0].text
    assert result.is_error == text.startswith("Error:"), result
    return text, result.structured_content


async def task_arguments(client: Client) -> set[str]:
    task, refs = (await client.list_tools()).tools
    assert (task.name, refs.name, refs.annotations.read_only_hint) == ("task", "refs", True)
    return set(task.input_schema["properties"])


async def without_a_model() -> None:
    for mode in ("legacy", "auto"):
        async with connect(mode) as client:
            arguments = await task_arguments(client)
            assert {"prompt", "check", "task_id", "items"} <= arguments
            assert not {"background", "name", "require_plan", "remote"} & arguments
            text, _ = await call(client, "refs", symbol="area")
            assert "use.py" in text and "secret" not in text, text
            for path in ("secret.py", "../home"):
                text, _ = await call(client, "refs", symbol="area", path=path)
                assert "permission denied" in text, text
            text, _ = await call(client, "task", prompt="look")
            assert text.startswith("Error:") and "ANTHROPIC_API_KEY" in text, text


async def delegating() -> None:
    steps: list[tuple[float, str | None]] = []

    async def on_progress(progress: float, _total: float | None, message: str | None) -> None:
        steps.append((progress, message))

    async with connect() as client:
        arguments = {"prompt": "write", "check": "test -f note.txt"}
        result = await client.call_tool("task", arguments, progress_callback=on_progress)
        text, (agent,) = result.content[0].text, result.structured_content["agents"]
        assert '<agent_report id="a1" status="completed">\nWrote it.' in text and "<receipt>" in text, text
        assert result.structured_content["text"] == text
        assert (agent["changed"], agent["check_passed"], agent["warnings"]) == (["note.txt"], True, []), agent
        assert steps[:2] == [(1, "a1 code: started: write"), (2, "a1 code: write_file note.txt")], steps

        text, _ = await call(client, "task", prompt="again", task_id="a1")
        assert 'id="a1"' in text and "I remember." in text, text
        _, structured = await call(client, "task", prompt="count", schema={"type": "object"})
        assert structured["agents"][0]["data"] == {"files": 1}, structured
        results = await asyncio.gather(*(call(client, "task", prompt="slow") for _ in range(4)))
        assert sorted(structured["agents"][0]["id"] for _, structured in results) == ["a3", "a4", "a5", "a6"]

        for wrong, cause in [
            ({}, "prompt is empty"),
            ({"prompt": 7}, "wrong arguments"),
            ({"prompt": "x", "chek": "true"}, "takes no `chek`"),
            ({"prompt": "x", "task_id": "a99"}, "not one of your sub-agents"),
        ]:
            text, _ = await call(client, "task", **wrong)
            assert cause in text, text


async def under_flags() -> None:
    async with connect() as client:
        assert "agent_type" not in await task_arguments(client)
        _, structured = await call(client, "task", prompt="write")
        assert structured["agents"][0]["type"] == "explore" and not Path("note.txt").exists(), structured
        _, structured = await call(client, "task", prompt="spend")
        assert structured["agents"][0]["status"] == "budget_limit", structured


async def cancelling() -> None:
    async with connect() as client:
        hanging = asyncio.create_task(call(client, "task", prompt="hang"))
        while not Path("started").exists():
            await asyncio.sleep(0.02)
        hanging.cancel()
        # There is one slot, so this ends only if the first child has.
        _, structured = await call(client, "task", prompt="slow")
        assert structured["agents"][0]["status"] == "completed", structured


SCENARIOS: list[Callable[[], Awaitable[None]]] = [without_a_model, delegating, under_flags, cancelling]
asyncio.run(asyncio.wait_for(next(each for each in SCENARIOS if each.__name__ == sys.argv[1])(), 15))
