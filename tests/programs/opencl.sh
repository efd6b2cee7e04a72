#!/usr/bin/env bash
# The programs on opencl:0. A fallback to the host would warn.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"
unset POCL_WORK_GROUP_SPECIALIZATION  # here running takes longer than compiling

if ! "$build/bin/catena-bench" --device opencl:0 --window-ms 1 tiny_mlp; then
  [[ " ${CATENA_TEST_REQUIRE:-} " != *" opencl:0 "* ]] || fail "opencl:0 is required"
  "$build/bin/catena-bench" --device opencl:0 tiny_mlp >output 2>&1 || true
  grep -q "there is no device" output || fail "the benchmark does not run"
  exit 77
fi
expect_small_loss opencl:0

short_mnist
"$build/bin/train_mnist" --device opencl:0 --model cnn --epochs 1 --data data --out cnn >table 2>errors
[[ ! -s errors ]] || fail "it wrote to standard error: $(cat errors)"
[[ $(cat cnn/log.jsonl) =~ \"validation/main/accuracy\":0\.[7-9] ]] || fail "it did not learn: $(cat table)"
