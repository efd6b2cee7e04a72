#!/usr/bin/env bash
# Runs Catena's tests on a device, and its benchmarks beside PyTorch. It needs glibc 2.36 or later.
#
#   run [all | tests | bench] [DEVICE] [arguments for GoogleTest or for benchmarks/compare]
#
# The device is cuda:0 by default. PyTorch is that of $PYTHON, or else of python3.
set -euo pipefail
cd "$(dirname "$0")"
what=${1:-all} device=${2:-cuda:0} python=${PYTHON:-python3} status=0
[[ $what =~ ^(all|tests|bench)$ ]] || { sed -n '2,6s/^# \?//p' run >&2 && exit 2; }

# Without a toolkit, the libraries that came with PyTorch serve.
wheels=$("$python" -c 'import glob, nvidia; print(*(d for p in nvidia.__path__ for d in glob.glob(p + "/*/lib")), sep=":")' \
  2>/dev/null || true)
libraries=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}${wheels:+:$wheels}
export CATENA_CACHE_DIR=$PWD/kernels/catena CATENA_TESTS_DIR=$PWD/tests
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null || true

if [[ $what != bench ]]; then
  # The time goes into compiling kernels, so several processes share the tests.
  shards=$(($(nproc) < 8 ? $(nproc) : 8)) processes=()
  mkdir -p logs
  for ((shard = 0; shard < shards; ++shard)); do
    LD_LIBRARY_PATH=$libraries CATENA_TEST_REQUIRE=$device GTEST_TOTAL_SHARDS=$shards GTEST_SHARD_INDEX=$shard \
      bin/catena-tests --gtest_brief=1 --device "$device" "${@:3}" >"logs/tests-$shard" 2>&1 &
    processes+=($!)
  done
  for shard in "${!processes[@]}"; do
    wait "${processes[shard]}" || { echo "Shard $shard ended with status $?" && status=1; }
    cut -c 1-300 "logs/tests-$shard" | tail -n 25
  done
fi
if [[ $what != tests ]]; then
  "$python" benchmarks/compare --device "$device" --bench bin/catena-bench --bench-libraries "$libraries" "${@:3}" || status=1
fi
exit $status
