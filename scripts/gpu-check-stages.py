"""Runs Catena's tests on a device, and times it beside PyTorch, within a fixed time.

The stages are smoke (one case of each kernel family and library call), tables (all tests that suit any device),
bench, and on CUDA full (GPT-2 and ResNet-50 in each precision, eager and captured, and their costliest kernels).
"tests" is the first two. Flags that start with --gtest_ go to the tests. All other arguments, such as
--rounds N, --tf32 and the names of workloads, go to benchmarks/compare.

The status is 0 if everything ran and passed, 1 if something failed, and 3 if nothing failed but the time ran out.
"""

import argparse
import contextlib
import os
import re
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
COMPARE = HERE / "benchmarks" / "compare"
# A stage gets its share of the time that is left, so it inherits what earlier ones did not use.
SHARES = {"smoke": 1, "tables": 3, "bench": 2, "full": 3}
PARTS = {"all": list(SHARES), "tests": ["smoke", "tables"]} | {stage: [stage] for stage in SHARES}
MOST_WORKERS = 8
MOST_TESTS_IN_A_PROCESS = 200
MOST_LOG_BYTES = 8 << 20
MOST_LISTED_FAILURES = 40
INTERRUPTED = threading.Event()

Environment = dict[str, str]


@dataclass
class Ending:
    output: str
    status: int | None  # None if the process was stopped

    def cause(self) -> str:
        if self.status is None:
            return "did not answer in time"
        return f"was killed by signal {-self.status}" if self.status < 0 else f"ended with status {self.status}"


@dataclass
class Stage:
    """The findings of one stage, and its log. Several threads add to them."""

    log_file: Path
    deadline: float
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # for the summary
    lock: threading.Lock = field(default_factory=threading.Lock)

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def log(self, text: str) -> None:
        with self.lock, self.log_file.open("a", encoding="utf-8") as file:
            if file.tell() < MOST_LOG_BYTES:
                file.write(text if len(text) < 100_000 else f"{text[:50_000]}\n[...]\n{text[-50_000:]}")

    def count(self, outcome: str, number: int = 1) -> None:
        with self.lock:
            self.counts[outcome] += number

    def fail(self, what: str) -> None:
        self.count("failed")
        self.failures.append(what)


def execute(command: Sequence[str | Path], environment: Environment, deadline: float, silence: float = 1e9) -> Ending:
    """Stops the command and its children at the deadline, or once it has printed nothing for `silence` seconds."""
    with tempfile.TemporaryFile() as file:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=environment, start_new_session=True
            )
        except OSError as error:
            return Ending(f"{error}\n", 127)
        size, heard, status = 0, time.monotonic(), None
        while status is None and time.monotonic() < min(deadline, heard + silence) and not INTERRUPTED.is_set():
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = process.wait(0.1)
            if (grown := os.fstat(file.fileno()).st_size) > size:
                size, heard = grown, time.monotonic()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)  # one that is stuck in a driver may outlive the signal
        file.seek(0)
        return Ending(file.read().decode(errors="replace"), status)


def catena_environment(device: str) -> Environment:
    libraries = [str(HERE / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
    # Without a toolkit, the libraries that came with PyTorch serve.
    libraries += [str(folder) for place in sys.path for folder in sorted(Path(place).glob("nvidia/*/lib"))]
    environment = os.environ | {
        "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
        "CATENA_CACHE_DIR": str(HERE / "kernels" / "catena"),
        "CATENA_TESTS_DIR": str(HERE / "tests"),
        "CATENA_TEST_REQUIRE": device,
    }
    # Containers often have NVIDIA's OpenCL driver, but not the file that announces it to the loader.
    if not any(Path("/etc/OpenCL/vendors").glob("*.icd")):
        environment.setdefault("OCL_ICD_VENDORS", "libnvidia-opencl.so.1")
    return environment


class Tests:
    """Runs tests in several processes at once, because the time goes into compiling kernels."""

    def __init__(self, stage: Stage, device: str, flags: list[str]) -> None:
        self.stage = stage
        self.environment = catena_environment(device)
        self.command: list[str | Path] = [HERE / "bin" / "catena-tests", "--device", device, *flags]
        self.silence = stage.seconds_left() / 2

    def run(self, smoke: bool) -> None:
        names = [name for name in self.names() if name.startswith("OnDeviceSmoke") == smoke]
        workers = min(len(os.sched_getaffinity(0)), MOST_WORKERS)
        # Each batch has tests from the whole list, so that a stage that is cut short has tried some of every kind.
        count = len(names) if smoke else max(2 * workers, len(names) // MOST_TESTS_IN_A_PROCESS + 1)
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(self.run_batch, [names[first::count] for first in range(count)]))

    def names(self) -> list[str]:
        ending = execute([*self.command, "--gtest_list_tests"], self.environment, self.stage.deadline, self.silence)
        if ending.status != 0:
            self.stage.log(ending.output)
            self.stage.fail(f"catena-tests {ending.cause()} before any test: {ending.output.strip()[-500:]}")
            return []
        names, suite = [], ""
        for indent, word in re.findall(r"^( *)([\w/.]+)(?: +#.*)?$", ending.output, re.MULTILINE):
            if indent:
                names.append(suite + word)
            else:
                suite = word
        return names

    def run_batch(self, names: list[str]) -> None:
        # An error on a GPU can spoil all later calls of its process. So after a failure the rest start in a new one.
        while names and self.stage.seconds_left() > 0 and not INTERRUPTED.is_set():
            flags = ["--gtest_filter=" + ":".join(names), "--gtest_fail_fast", "--gtest_brief=0", "--gtest_color=no"]
            ending = execute([*self.command, *flags], self.environment, self.stage.deadline, self.silence)
            self.stage.log(ending.output)
            settled = self.settle(names, ending)
            names = [name for name in names if name not in settled]
        self.stage.count("not run", len(names))

    def settle(self, names: list[str], ending: Ending) -> set[str]:
        """Counts the outcomes of one process, and returns the tests that need not run again."""
        settled: set[str] = set()
        for verdict, name in re.findall(r"\[ +(OK|SKIPPED|FAILED) +\] ([\w/.]+).* \(\d+ ms\)$", ending.output, re.M):
            if verdict == "FAILED":
                self.stage.fail(name)
                return settled | {name}
            if name not in settled:
                self.stage.count("passed" if verdict == "OK" else "skipped")
            settled.add(name)
        rest = [name for name in names if name not in settled]
        if ending.status is None and (self.stage.seconds_left() <= 0 or INTERRUPTED.is_set()):
            self.stage.log("\nThe stage's time was over.\n")
        elif rest or ending.status != 0:
            started = [name for name in re.findall(r"\[ RUN +\] (\S+)", ending.output) if name in rest]
            culprit = next(iter(started + rest), f"the exit after {names[-1]}")
            self.stage.log(f"\n{culprit}: the process {ending.cause()}\n")
            self.stage.fail(f"{culprit}: the process {ending.cause()}")
            settled.add(culprit)
        return settled


def run_benchmarks(stage: Stage, device: str, arguments: list[str], workloads: list[str]) -> None:
    environment = catena_environment(device)
    bench = HERE / "bin" / "catena-bench"
    compare: list[str | Path] = [sys.executable, COMPARE, "--device", device, "--bench", bench]
    compare += ["--bench-libraries", environment["LD_LIBRARY_PATH"], *arguments]
    for_pytorch = environment | {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    for index, workload in enumerate(workloads):
        share = stage.seconds_left() / (len(workloads) - index)
        if share <= 0 or INTERRUPTED.is_set():
            stage.count("not run")
            continue
        deadline = min(stage.deadline, time.monotonic() + 3 * share)
        ending = execute([*compare, "--seconds", f"{0.8 * share:.3f}", workload], for_pytorch, deadline)
        stage.log(f"== {workload}\n{ending.output}")
        rows = [line for line in ending.output.splitlines() if line.startswith("|")]
        stage.lines += [row for row in rows if row not in stage.lines]
        if ending.status == 0:
            stage.count("timed")
        elif ending.status is None and (stage.seconds_left() <= 0 or INTERRUPTED.is_set()):
            stage.count("not run")
        elif ending.status is None:
            stage.fail(f"{workload}: the comparison {ending.cause()}")
        else:  # the fault may be PyTorch's
            tf32 = ["--tf32"] if "--tf32" in arguments else []
            alone = execute([bench, "--device", device, *tf32, workload], environment, deadline)
            stage.log(alone.output)
            stage.fail(f"{workload}: the comparison {ending.cause()}; Catena alone: {alone.output.strip()[-300:]}")


def run_full_size(stage: Stage, device: str, workloads: list[str]) -> None:
    """The most telling rows come first, because the time may not suffice for all."""
    if not device.startswith("cuda"):
        return
    environment = catena_environment(device)
    costliest = execute(
        [HERE / "bin" / "catena-bench", "--device", device, "--costliest", *workloads], environment, stage.deadline
    )
    stage.log(costliest.output)
    stage.lines += [line for line in costliest.output.splitlines() if line.startswith("|")]
    if costliest.status not in (0, None):
        stage.fail(f"the costliest kernels: catena-bench {costliest.cause()}: {costliest.output.strip()[-300:]}")
    for precision in (["--precision", "bfloat16"], ["--tf32"], []):
        for mode in ([], ["--static"]):
            stage.lines.append(f"With {' '.join(precision + mode) or 'float32'}:")
            # A step of decoding differs from the one before it, and so cannot be captured.
            chosen = [name for name in workloads if not (mode and name.endswith("decoding"))]
            for workload in chosen:
                run_benchmarks(stage, device, ["--rounds", "1", "--window-ms", "100", *precision, *mode], [workload])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="run",
        usage=f"run [{' | '.join(PARTS)}] [DEVICE] [--out FOLDER] [--seconds N] [other arguments]",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="The device is cuda:0 by default.",
        allow_abbrev=False,
    )
    parser.add_argument("--out", type=Path, default=HERE / "logs", help="for summary.txt and the logs (default: logs)")
    parser.add_argument("--seconds", type=float, default=530, help="the time for all stages together (default: 530)")
    args, rest = parser.parse_known_args()
    part, args.device = (rest.pop(0) if rest and rest[0][:1] != "-" else usual for usual in ("all", "cuda:0"))
    if part not in PARTS:
        parser.error(f"there is no part '{part}'")
    if not args.seconds > 0:
        parser.error("--seconds must be positive")
    args.stages = PARTS[part]
    args.test_flags = [word for word in rest if word.startswith("--gtest_")]
    # A mistake in compare's arguments must show now, not after the tests.
    compare = runpy.run_path(str(COMPARE))
    rest = [word for word in rest if word not in args.test_flags]
    args.workloads = compare["parse_arguments"](rest).workloads or compare["WORKLOADS"]
    args.full_size = compare["FULL_SIZE"]
    args.bench_flags = [word for word in rest if word not in args.workloads]
    return args


def main() -> int:
    args = parse_arguments()
    end = time.monotonic() + args.seconds
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: INTERRUPTED.set())
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        summary = (args.out / "summary.txt").open("w", encoding="utf-8")
    except OSError as error:
        sys.exit(f"run: cannot write to {args.out}: {error}")

    def report(text: str) -> None:
        for file in (summary, sys.stdout):
            print(text, file=file, flush=True)

    query = ["nvidia-smi", "--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
    gpus = execute(query, dict(os.environ), time.monotonic() + args.seconds / 50)
    report(f"Device {args.device}" + (f"; nvidia-smi lists {gpus.output.strip()}" if gpus.status == 0 else ""))
    total: Counter[str] = Counter()
    for index, name in enumerate(args.stages):
        start = time.monotonic()
        limit = (end - start) * SHARES[name] / sum(SHARES[later] for later in args.stages[index:])
        stage = Stage(args.out / f"{name}.log", start + limit)
        stage.log_file.write_text("")
        if name == "bench":
            run_benchmarks(stage, args.device, args.bench_flags, args.workloads)
        elif name == "full":
            run_full_size(stage, args.device, args.full_size)
        else:
            Tests(stage, args.device, args.test_flags).run(smoke=name == "smoke")
        counts = ", ".join(f"{number} {outcome}" for outcome, number in sorted((+stage.counts).items()))
        report(f"\n{name}: {counts or 'nothing to run'}, in {time.monotonic() - start:.0f} of {limit:.0f} s")
        for line in stage.lines + [f"FAILED {what}" for what in sorted(stage.failures)[:MOST_LISTED_FAILURES]]:
            report(line)
        if len(stage.failures) > MOST_LISTED_FAILURES:
            report(f"The other failures are in {stage.log_file.name}.")
        total += stage.counts
    if not total:
        report("\nNo test matches the filter.")
    return 1 if total["failed"] or not total else 3 if total["not run"] else 0


if __name__ == "__main__":
    sys.exit(main())
