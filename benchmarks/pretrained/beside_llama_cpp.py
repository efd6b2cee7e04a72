"""Times a Llama-family model in Catena and in llama.cpp, in turn, with weights of 16, 8 and 4 bits.

benchmarks/precision runs it as: beside_llama_cpp.py CATENA_BENCH FOLDER
"""

import ctypes
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import gguf
import llama_cpp
import ml_dtypes  # noqa: F401  (gives NumPy its bfloat16)
import numpy as np
import safetensors.numpy
import tokenizers

ROUNDS = 3
TEXT = Path("/usr/share/common-licenses/GPL-3")
FILE_TYPES = {
    "bfloat16": llama_cpp.LLAMA_FTYPE_MOSTLY_BF16,
    "int8": llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0,
    "int4": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0,
}


def write_gguf(folder: Path, path: Path) -> None:
    """Writes the model in float32, without a tokenizer."""
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in safetensors.numpy.load_file(folder / "model.safetensors").items():
        weights = stored.astype(np.float32)
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and not halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def converted(folder: Path, weights: str) -> Path:
    source, target = folder / "float32.gguf", folder / f"{weights}.gguf"
    if not source.exists():
        write_gguf(folder, source)
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype = FILE_TYPES[weights]
    if not target.exists() and llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(options)) != 0:
        sys.exit(f"llama.cpp cannot write {target}")
    return target


class Peer:
    """Calls llama.cpp's C interface, without the sampling of its Python class."""

    def __init__(self, path: Path) -> None:
        self.model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
        options = llama_cpp.llama_context_default_params()
        options.n_ctx = 512
        options.n_threads = options.n_threads_batch = len(os.sched_getaffinity(0))
        self.context = llama_cpp.llama_init_from_model(self.model, options)
        self.vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(self.model))
        self.batch = llama_cpp.llama_batch_init(512, 0, 1)

    def logits(self, tokens: list[int], start: int, *, last_only: bool) -> np.ndarray:
        if start == 0:
            llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self.context), False)
        batch = self.batch
        batch.n_tokens = len(tokens)
        for i, token in enumerate(tokens):
            batch.token[i], batch.pos[i], batch.n_seq_id[i], batch.seq_id[i][0] = token, start + i, 1, 0
            batch.logits[i] = not last_only or i == len(tokens) - 1
        if llama_cpp.llama_decode(self.context, batch) != 0:
            sys.exit("llama.cpp cannot decode")
        shape = (1 if last_only else len(tokens), self.vocabulary)
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits(self.context), shape)

    def generate(self, prompt: int, count: int) -> None:
        tokens = list(range(prompt))
        for step in range(count):
            tokens = [int(self.logits(tokens, prompt + step - 1 if step else 0, last_only=True).argmax())]

    def perplexity(self, tokens: list[int]) -> float:
        losses = []
        for start in range(0, 4096, 512):
            logits = self.logits(tokens[start : start + 512], 0, last_only=False)
            shifted = logits - logits.max(1, keepdims=True)
            losses.append(np.log(np.exp(shifted).sum(1)) - shifted[range(512), tokens[start + 1 : start + 513]])
        return float(np.exp(np.mean(losses)))


def milliseconds(job: Callable[[], None]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        job()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def compare(bench: str, folder: Path, weights: str, jobs: list[str]) -> None:
    def own(job: str, argument: object) -> float:
        return float(subprocess.check_output([bench, job, folder, str(argument), weights]))

    peer = Peer(converted(folder, weights))
    timed = {"decode": (64, lambda: peer.generate(1, 64)), "prompt": (200, lambda: peer.generate(200, 1))}
    for job, (tokens, run) in timed.items():
        if job in jobs:
            rounds = [(own(job, tokens), milliseconds(run)) for _ in range(ROUNDS)]
            ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
            ratio = statistics.median(other / mine for mine, other in rounds)
            print(f"| {weights} | {job}, {tokens} tokens, ms | {ours:.0f} | {theirs:.0f} | {ratio:.2f}x |", flush=True)
    if "perplexity" in jobs:
        ids = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT.read_text()).ids
        print(f"| {weights} | perplexity | {own('perplexity', TEXT):.2f} | {peer.perplexity(ids):.2f} | |", flush=True)


def main() -> None:
    silent = llama_cpp.llama_log_callback(lambda *_: None)
    llama_cpp.llama_log_set(silent, None)
    llama_cpp.llama_backend_init()
    print("| Weights | Job | Catena | llama.cpp | Ratio |\n|---|---|---:|---:|---:|")
    for weights in FILE_TYPES:
        compare(sys.argv[1], Path(sys.argv[2]), weights, sys.argv[3:] or ["decode", "prompt", "perplexity"])


if __name__ == "__main__":
    main()
