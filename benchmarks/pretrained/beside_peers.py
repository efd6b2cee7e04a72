"""Times published models and tokenizers in Catena and in Hugging Face's libraries, in turn.

scripts/pretrained-check runs it as: beside_peers.py CATENA_BENCH DOWNLOADS [JOB...]
"""

import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import peft
import tokenizers
import torch
import transformers

ROUNDS = 3


def milliseconds(job: Callable[[], object], runs: int = 5) -> float:
    times = []
    for _ in range(runs + 2):
        start = time.perf_counter()
        job()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def open_tokenizer(folder: Path) -> tokenizers.Tokenizer:
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def tokenize(folder: Path, path: str) -> float:
    tokenizer, lines = open_tokenizer(folder), Path(path).read_text().split("\n")
    return milliseconds(lambda: tokenizer.encode_batch_fast(lines), 1)


def embed(folder: Path, path: str) -> float:
    tokenizer, lines = open_tokenizer(folder), Path(path).read_text().split("\n")
    tokenizer.enable_padding()
    tokenizer.enable_truncation(256)
    model = transformers.AutoModel.from_pretrained(folder, add_pooling_layer=False).eval()

    def job() -> None:
        for first in range(0, len(lines) - 31, 32):
            batch = tokenizer.encode_batch_fast(lines[first : first + 32])
            mask = torch.tensor([row.attention_mask for row in batch])
            states = model(torch.tensor([row.ids for row in batch]), mask).last_hidden_state
            torch.nn.functional.normalize((states * mask[..., None]).sum(1))

    return milliseconds(torch.inference_mode()(job))


def continue_text(folder: Path, length: int, count: int) -> float:
    """A bare loop, which is quicker than the model's own `generate`."""
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
    prompt = torch.randint(1000, (1, length))

    def job() -> None:
        tokens, cache = prompt, None
        with torch.inference_mode():
            for _ in range(count):
                output = model(tokens, past_key_values=cache, use_cache=True, logits_to_keep=1)
                tokens, cache = output.logits.argmax(-1), output.past_key_values

    return milliseconds(job, 5 if count == 1 else 3)


def adapt(folder: Path, length: str) -> float:
    base = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    model = peft.get_peft_model(base, peft.LoraConfig(r=8, lora_alpha=16, target_modules="all-linear")).train()
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], fused=True)
    tokens = torch.randint(1000, (2, int(length) + 1))

    def job() -> None:
        optimizer.zero_grad()
        logits = model(tokens[:, :-1], use_cache=False).logits
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten()).backward()
        optimizer.step()

    return milliseconds(job, 3)


PEERS: dict[str, Callable[[Path, str], float]] = {
    "tokenize": tokenize,
    "prompt": lambda folder, length: continue_text(folder, int(length), 1),
    "decode": lambda folder, count: continue_text(folder, 1, int(count)),
    "embed": embed,
    "adapt": adapt,
}


def jobs(downloads: Path) -> list[tuple[str, Path, str]]:
    """Also writes their texts: a quarter of the corpus, and English paragraphs as they come and by length."""
    (downloads / "lines.txt").write_text("\n".join((downloads / "corpus.txt").read_text().split("\n")[::4]))
    tutor = next(downloads.glob("texts/**/tutor/tutor.utf-8")).read_text()
    paragraphs = [" ".join(part.split()) for part in tutor.split("\n\n") if part.strip() and "~~" not in part][:256]
    (downloads / "unsorted.txt").write_text("\n".join(paragraphs))
    (downloads / "sorted.txt").write_text("\n".join(sorted(paragraphs, key=len)))
    smol, mini = downloads / "SmolLM2-135M-Instruct", downloads / "all-MiniLM-L6-v2"
    found = [("tokenize", f.parent, str(downloads / "lines.txt")) for f in sorted(downloads.glob("*/tokenizer.json"))]
    found += [("prompt", smol, length) for length in ("40", "200", "500", "1000")]
    found += [("embed", mini, str(downloads / name)) for name in ("unsorted.txt", "sorted.txt")]
    return [*found, ("decode", smol, "32"), ("adapt", smol, "128")]


def main() -> None:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_flush_denormal(True)
    print("| Job | Model | Input | Catena, ms | Peer, ms | Ratio | Range |\n|---|---|---|---:|---:|---:|---:|")
    for job, folder, argument in jobs(Path(sys.argv[2])):
        if sys.argv[3:] and job not in sys.argv[3:]:
            continue
        command = [sys.argv[1], job, str(folder), argument]
        rounds = [(float(subprocess.check_output(command)), PEERS[job](folder, argument)) for _ in range(ROUNDS)]
        ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
        ratios = sorted(peer / own for own, peer in rounds)
        figures = f"{ours:.0f} | {theirs:.0f} | {statistics.median(ratios):.2f}x | {ratios[0]:.2f} to {ratios[-1]:.2f}"
        print(f"| {job} | {folder.name} | {Path(argument).stem} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
