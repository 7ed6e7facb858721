"""Writes a reply in each API's format, streamed or whole as the request asks."""

import json

from script import Reply
from toolbox import Call, Json


def sse(events: list[Json]) -> str:
    names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
    return "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))


def anthropic(body: Json, reply: Reply, uid: str) -> str:
    blocks: list[Json]
    if isinstance(reply, str):
        blocks, reason = [{"type": "text", "text": reply}], "end_turn"
    else:
        reason = "tool_use"
        blocks = [
            {"type": "tool_use", "id": f"toolu_{uid}x{index}", "name": call.name, "input": call.arguments}
            for index, call in enumerate(reply)
        ]
    stop = {"stop_reason": reason, "stop_sequence": None}
    message = {
        "id": f"msg_{uid}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": blocks,
        **stop,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }
    if not body.get("stream"):
        return json.dumps(message)

    events: list[Json] = [{"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}}, {"type": "message_stop"}]
    return sse(events)


def chat_call(call: Call, index: int, uid: str) -> Json:
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    return {"index": index, "id": f"call_{uid}x{index}", "type": "function", "function": function}


def chat(body: Json, reply: Reply, uid: str) -> str:
    message: Json
    if isinstance(reply, str):
        message, reason = {"role": "assistant", "content": reply}, "stop"
    else:
        calls = [chat_call(call, index, uid) for index, call in enumerate(reply)]
        message, reason = {"role": "assistant", "content": None, "tool_calls": calls}, "tool_calls"
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    base = {"id": f"chatcmpl-{uid}", "object": "chat.completion.chunk", "created": 1, "model": body.get("model")}
    if not body.get("stream"):
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return json.dumps({**base, "object": "chat.completion", "usage": usage, "choices": [choice]})

    content = {**base, "choices": [{"index": 0, "delta": message, "finish_reason": None}]}
    finish = {**base, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}
    return sse([content, finish]) + "data: [DONE]\n\n"


def responses_call(call: Call, uid: str) -> Json:
    item = {"id": f"fc_{uid}", "call_id": f"call_{uid}", "name": call.name, "status": "completed"}
    if call.namespace:
        item["namespace"] = call.namespace
    if call.source is not None:
        return {**item, "type": "custom_tool_call", "input": call.source}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def responses(body: Json, reply: Reply, uid: str) -> str:
    output: list[Json]
    if isinstance(reply, str):
        content = [{"type": "output_text", "text": reply, "annotations": []}]
        output = [
            {"type": "message", "id": f"msg_{uid}", "role": "assistant", "status": "completed", "content": content}
        ]
    else:
        output = [responses_call(call, f"{uid}x{index}") for index, call in enumerate(reply)]
    response = {
        "id": f"resp_{uid}",
        "object": "response",
        "created_at": 1,
        "model": body.get("model"),
        "status": "completed",
        "output": output,
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
    }
    if not body.get("stream"):
        return json.dumps(response)

    events: list[Json] = [{"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}]
    for index, item in enumerate(output):
        added = {**item, "content": []} if isinstance(reply, str) else item
        events.append({"type": "response.output_item.added", "output_index": index, "item": added})
        if isinstance(reply, str):
            place = {"output_index": index, "content_index": 0, "item_id": item["id"]}
            events.append({"type": "response.output_text.delta", **place, "delta": reply})
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return sse([*events, {"type": "response.completed", "response": response}])


# By the last part of the request's path.
FORMATS = {"messages": anthropic, "completions": chat, "responses": responses}
