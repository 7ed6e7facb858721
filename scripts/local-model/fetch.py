"""Download the first of the named models that the hub serves, as FOLDER/MODEL-QUANTIZATION.gguf.

usage: fetch.py FOLDER QUANTIZATION MODEL...
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError

import smollm3_gguf

SMOLLM3 = "HuggingFaceTB/SmolLM3-3B"

USER_TURN = '{%- if message.role == "user" -%}'
EARLIER_CALLS = r"""{%- if message.tool_calls -%}
{%- set said = namespace(text=content) -%}
{%- for call in message.tool_calls -%}
{%- set said.text = said.text ~ '\n<tool_call>\n{"name": "' ~ call.function.name ~ '", "arguments": '
    ~ (call.function.arguments | tojson) ~ '}\n</tool_call>' -%}
{%- endfor -%}
{%- set content = said.text -%}
{%- endif -%}
"""
TEMPLATE_CHANGES = {
    # The template drops earlier calls from the history, and llama.cpp learns the form of a call from them.
    USER_TURN: EARLIER_CALLS + USER_TURN,
    # Thinking takes minutes without a GPU.
    '{%- set reasoning_mode = "/think" -%}': '{%- set reasoning_mode = "/no_think" -%}',
    # Tools are listed as JSON.
    "(tool | string)": "(tool.function | tojson)",
}


def say(text: str) -> None:
    print(f"local-model: {text}", file=sys.stderr)


def download_gguf(repo: str, name: str, out: Path) -> bool:
    """Returns whether the hub serves the file. A mirror may not."""
    try:
        size = get_hf_file_metadata(hf_hub_url(repo, name)).size or 0
    except HfHubHTTPError as error:
        say(f"the hub does not serve {repo} ({error.response.status_code})")
        return False
    say(f"downloading {name} from {repo} into {out.parent} ({size / 1e9:.1f} GB, once)")
    Path(hf_hub_download(repo, name, local_dir=out.parent)).replace(out)
    return True


def granite(quantization: str, out: Path) -> bool:
    return download_gguf("ibm-granite/granite-4.0-micro-GGUF", f"granite-4.0-micro-{quantization}.gguf", out)


def smollm3(quantization: str, out: Path) -> bool:
    write_template(out.with_name("smollm3.jinja"))
    if not download_gguf("ggml-org/SmolLM3-3B-GGUF", f"SmolLM3-{quantization}.gguf", out):
        convert_checkpoint(quantization, out)
    return True


def write_template(out: Path) -> None:
    template = Path(hf_hub_download(SMOLLM3, "chat_template.jinja")).read_text(encoding="utf-8")
    for old, new in TEMPLATE_CHANGES.items():
        if old not in template:
            sys.exit(f"local-model: the template of {SMOLLM3} no longer holds {old}. Serve a model with --gguf.")
        template = template.replace(old, new)
    out.write_text(template, encoding="utf-8")


def convert_checkpoint(quantization: str, out: Path) -> None:
    work = out.with_name("checkpoint")
    whole, quantized = work / "f16.gguf", work / "quantized.gguf"
    say(f"downloading {SMOLLM3} into {work} (6.2 GB, once; converting it needs 16 GB of disk for a while)")
    # Each file is asked for by name, because a mirror may not list a model's files.
    index = json.loads(Path(hf_hub_download(SMOLLM3, "model.safetensors.index.json", local_dir=work)).read_bytes())
    for name in sorted({"config.json", "tokenizer.json", *index["weight_map"].values()}):
        hf_hub_download(SMOLLM3, name, local_dir=work)
    say(f"converting it to {quantization}, which takes a few minutes")
    smollm3_gguf.convert(work, whole)
    done = subprocess.run(["llama-quantize", whole, quantized, quantization], capture_output=True)
    if done.returncode != 0:
        sys.exit(f"local-model: llama-quantize failed:\n{done.stderr[-2000:].decode(errors='replace')}")
    quantized.replace(out)
    shutil.rmtree(work)


MODELS: dict[str, Callable[[str, Path], bool]] = {"granite": granite, "smollm3": smollm3}


def main(folder: str, quantization: str, *models: str) -> None:
    try:
        if any(MODELS[model](quantization, Path(folder, f"{model}-{quantization}.gguf")) for model in models):
            return
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # The hub's client passes on the errors of whichever HTTP library it uses.
        say(f"{type(error).__name__}: {error}")
    sys.exit("local-model: no model was set up. Run this again, or serve one of your own with --gguf FILE.")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
