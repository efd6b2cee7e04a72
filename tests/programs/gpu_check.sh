#!/usr/bin/env bash
# The stages of the `run` that scripts/gpu-check makes, on stand-ins that fail, crash and hang on demand.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"
command -v python3 >/dev/null || exit 77

mkdir -p folder/{bin,benchmarks/peers}
cp "$tests/../scripts/gpu-check-run.sh" folder/run
cp "$tests/../scripts/gpu-check-stages.py" folder/stages.py
cp "$tests/../benchmarks/compare" folder/benchmarks

# It has the tests that $CASES names, and each does what its name says.
cat >folder/bin/catena-tests <<'END'
#!/usr/bin/env bash
for word in "$@"; do
  [[ $word == --device || $word == --gtest_* || $word == cuda:? ]] || { echo "no such thing: $word" && exit 2; }
  [[ $word != --gtest_filter=* ]] || CASES=$(tr : ' ' <<<"${word#*=}")
done
for name in $CASES; do
  [[ $* != *--gtest_list_tests ]] || { printf '%s.\n  %s  # GetParam() = 1\n' "${name%.*}" "${name#*.}" && continue; }
  echo "[ RUN      ] $name"
  case $name in
  *Fails) echo "[  FAILED  ] $name, where GetParam() = 1 (0 ms)" && exit 1 ;;
  *Crashes) kill -SEGV $$ ;;
  *Hangs*) sleep 100 ;;
  *Skips) echo "[  SKIPPED ] $name (0 ms)" ;;
  *) echo "[       OK ] $name (0 ms)" ;;
  esac
done
END
cat >folder/bin/catena-bench <<END
#!/usr/bin/env bash
echo "\$*" >>$work/calls
[[ \${*: -1} != "\${CRASHING:-}" ]] || kill -SEGV \$\$
[[ \${*: -1} != "\${HANGING:-}" ]] || sleep 100
echo '{"parameters": 1, "ms_per_step": 2}'
END
cat >folder/benchmarks/peers/pytorch_steps.py <<'END'
import os
print('{"parameters": 1, "ms_per_step": 3}' if "NO_TORCH" not in os.environ else 1 / 0)
END
chmod +x folder/run folder/bin/*

# expect_run STATUS ARGUMENTS...
expect_run() {
  local status=0
  rm -rf calls results
  folder/run "${@:2}" --out results >output 2>&1 || status=$?
  ((status == $1)) || fail "'run ${*:2}' ended with $status: $(cat output)"
}
expect_summary() {
  for text in "$@"; do grep -qF -- "$text" results/summary.txt || fail "no '$text' in: $(cat results/summary.txt)"; done
}

export CASES="OnDeviceSmoke.A OnDeviceSmoke/B.Skips Table/T.A Table/T.B"
expect_run 0 all cuda:1 --rounds 2 --tf32 mlp cnn --gtest_shuffle
expect_summary "smoke: 1 passed, 1 skipped" "tables: 2 passed" "bench: 2 timed" "cnn\` | 2 | 3 | 1.50x"
[[ $(grep -cx -- "--device cuda:1 --tf32 --precision float32 mlp" calls) == 2 ]] || fail "the benchmark's calls were: $(cat calls)"
expect_summary "full: 15 timed" "With --precision bfloat16 --static:"
grep -qx -- "--device cuda:1 --costliest gpt2 resnet50 gpt2_decoding" calls || fail "no kernels were listed: $(cat calls)"
[[ $(cd results && echo *) == "bench.log full.log smoke.log summary.txt tables.log" ]] || fail "the files are $(ls results)"
expect_run 0 tests cuda:0 --gtest_filter=Table/T.A
expect_summary "tables: 1 passed"

# With this many, tests that pass share a process with those that do not.
CASES="OnDeviceSmoke.Crashes OnDeviceSmoke.A T.Fails T.Crashes $(echo T.Good{1..40})" CRASHING=mlp expect_run 1 all cuda:0 mlp cnn
expect_summary "smoke: 1 failed, 1 passed" "tables: 2 failed, 40 passed" "FAILED T.Fails" "bench: 1 failed, 1 timed" \
  "FAILED T.Crashes: the process was killed by signal 11" "FAILED mlp"
CASES="T.Hangs $(echo T.Good{1..40})" expect_run 1 tables --seconds 12
expect_summary "1 failed, 40 passed" "T.Hangs: the process did not answer"
CASES="$(echo OnDeviceSmoke.Hangs{1..40}) T.A" HANGING=mlp expect_run 1 all cuda:0 mlp --seconds 15
expect_summary "not run" "tables: 1 passed" "bench: 1 not run"
HANGING=mlp expect_run 3 bench cuda:0 mlp --seconds 1

# Rounds that do not fit are left out, and the table says so.
expect_run 0 bench cuda:0 mlp --rounds 100000 --seconds 6
expect_summary "| Rounds |" "1.50x"
NO_TORCH=1 expect_run 1 bench cuda:0 mlp
expect_summary 'Catena alone: {"parameters": 1, "ms_per_step": 2}'
expect_run 1 tests opencl:0
expect_summary "before any test: no such thing: opencl:0"
expect_refusal "--rounds must be positive" folder/run all cuda:0 --rounds 0
expect_refusal "there is no workload mpl" folder/run all cuda:0 mpl
expect_refusal "there is no part 'cuda:0'" folder/run cuda:0
