"""A real model that calls tools natively and is small enough for the tests: IBM's granite-4.0-350m (Apache-2.0).

`python tests/granite.py` puts it into the store of the managed Ollama, and prints its name there.
Ollama cannot import its safetensors, so they are written as GGUF first.
"""

import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import gguf
import numpy as np
import ollama
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from bakeoff.core.errors import BakeoffError
from bakeoff.core.files import hash_file, hash_value, read_json
from bakeoff.gateway.managed.install import cache_folder, cache_lock
from bakeoff.gateway.managed.server import ensure_server, stop_server
from bakeoff.gateway.managed.weights import download

REPOSITORY = "ibm-granite/granite-4.0-350m"
# Without an owner, since anybody could register one with Ollama and serve another model under this name.
NAME = "bakeoff-test-granite:350m"
RECIPE_PREFIX = f"{NAME}-recipe-"

# The model's chat_template.jinja, without its documents, which Ollama's API cannot carry.
TEMPLATE = r"""
{{- /* Ollama's JSON is compact and escapes <, > and &. The model was trained on Python's, which does neither. */}}
{{- define "python_json" }}
  {{- $text := . }}{{ $quoted := false }}{{ $escape := "" }}
  {{- range $at := len $text }}
    {{- $byte := slice (slice $text $at) 0 1 }}
    {{- if or $escape (eq $byte `\`) }}
      {{- $escape = print $escape $byte }}
      {{- if eq $escape `\u003c` }}<{{ $escape = "" }}
      {{- else if eq $escape `\u003e` }}>{{ $escape = "" }}
      {{- else if eq $escape `\u0026` }}&{{ $escape = "" }}
      {{- else if not (eq $escape `\` `\u` `\u0` `\u00` `\u002` `\u003`) }}{{ $escape }}{{ $escape = "" }}
      {{- end }}
    {{- else }}
      {{- $byte }}
      {{- if eq $byte `"` }}{{ $quoted = not $quoted }}
      {{- else if and (not $quoted) (eq $byte "," ":") }}{{ " " }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $system := "" }}
{{- range $at, $message := .Messages }}
  {{- if and (eq $at 0) (eq .Role "system") }}{{ $system = .Content }}{{ end }}
{{- end -}}
<|start_of_role|>system<|end_of_role|>{{ $system }}
{{- if .Tools }}
  {{- if $system }}{{ "\n\n" }}{{ end -}}
You are a helpful assistant with access to the following tools. {{/**/ -}}
You may call one or more tools to assist with the user query.

You are provided with function signatures within <tools></tools> XML tags:
<tools>
  {{- range .Tools }}{{ "\n" }}{{ template "python_json" (json .) }}{{ end }}
</tools>

For each tool call, return a json object with function name and arguments within <tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>. If a tool does not exist in the provided list of tools, {{/**/ -}}
notify the user that you do not have the ability to fulfill the request.
{{- else if not $system -}}
You are a helpful assistant. Please ensure responses are professional, accurate, and safe.
{{- end }}

{{- /* A turn is closed by the next one, since the results of several calls share a turn. */}}
{{- $previous := "" }}
{{- range $at, $message := .Messages }}
  {{- if eq .Role "tool" }}
    {{- if ne $previous "tool" }}{{ "<|end_of_text|>\n" }}<|start_of_role|>user<|end_of_role|>{{ end }}
    {{- "\n<tool_response>\n" }}{{ .Content }}{{ "\n</tool_response>" }}
  {{- else if or $at (ne .Role "system") }}
    {{- "<|end_of_text|>\n" }}<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}
    {{- with .ToolCalls }}{{ if $message.Content }}{{ "\n" }}{{ end }}{{ end }}
    {{- /* Ollama finds calls in a reply by the text that opens the first `if .ToolCalls`: nothing may precede it. */}}
    {{- if .ToolCalls }}
      {{- range $call, $_ := .ToolCalls -}}
<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ template "python_json" (json .Function.Arguments) }}}
</tool_call>
        {{- if gt (len (slice $message.ToolCalls $call)) 1 }}{{ "\n" }}{{ end }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- $previous = .Role }}
{{- end -}}
<|end_of_text|>
<|start_of_role|>assistant<|end_of_role|>"""


def provide_granite() -> str:
    """Make the managed Ollama's store hold the model as this file builds it, and return its name."""
    recipe = RECIPE_PREFIX + hash_value([hash_file(Path(__file__)), version("gguf")])[:12]
    with cache_lock("granite"), tempfile.TemporaryDirectory() as folder:
        study = Path(folder)
        try:
            with ollama.Client(ensure_server(study, 1), timeout=600, trust_env=False) as client:
                _provide(client, recipe)
        finally:
            stop_server(study)
    return NAME


def _provide(client: ollama.Client, recipe: str) -> None:
    # The model's second name records its recipe. Neither name is given before the model is whole.
    digests = {model.model: model.digest for model in client.list().models if model.model}
    if recipe in digests and digests[recipe] == digests.get(NAME):
        return
    # A fixed path, so that the next build overwrites what a killed one left.
    file = cache_folder() / "granite.gguf"
    try:
        write_gguf(download_granite(), file)
        with cache_lock("models"):
            client.create(NAME, files={file.name: client.create_blob(file)}, template=TEMPLATE)
            client.copy(NAME, recipe)
            for name in digests:
                if name.startswith(RECIPE_PREFIX) and name != recipe:
                    client.delete(name)
    finally:
        file.unlink(missing_ok=True)


def download_granite() -> Path:
    """The folder that holds the model as Hugging Face serves it."""
    return download(REPOSITORY)[0].parent


def write_gguf(folder: Path, file: Path) -> None:
    """The config names a hybrid of experts, but this size is dense attention throughout: GGUF's plain `granite`."""
    config = read_json(folder / "config.json")
    writer = gguf.GGUFWriter(file, "granite")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    _add_tokenizer(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"])
    for name, values in _llama_tensors(folder, config["hidden_size"] // config["num_attention_heads"]):
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(f"{names[name]}.weight", gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    tokens = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        # Control tokens are left out of a reply's text, where Ollama has to find <tool_call>.
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[index] for index in range(len(tokens))), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    generation = read_json(folder / "generation_config.json")
    writer.add_bos_token_id(generation["bos_token_id"])
    writer.add_eos_token_id(generation["eos_token_id"])
    writer.add_add_bos_token(False)


def _llama_tensors(folder: Path, head_size: int) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """The weights under Llama's names, and in the layout that llama.cpp expects of a Llama."""
    for key, tensor in SafetensorsLocal(folder / "model.safetensors").tensors.items():
        name = key.removesuffix(".weight")
        values = gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType[tensor.dtype]).reshape(tensor.shape)
        if name.endswith(("q_proj", "k_proj")):
            # Rotary embeddings pair the two halves of a head in transformers, and neighbours in llama.cpp.
            yield name, values.reshape(-1, 2, head_size // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        elif name.endswith("input_linear"):
            gate, up = np.split(values, 2)
            yield name.replace("shared_mlp.input_linear", "mlp.gate_proj"), gate
            yield name.replace("shared_mlp.input_linear", "mlp.up_proj"), up
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), values


if __name__ == "__main__":
    try:
        print(provide_granite())
    except BakeoffError as error:
        sys.exit(str(error))
