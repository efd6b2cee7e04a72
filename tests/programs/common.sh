# shellcheck shell=bash disable=SC2034
# Sourced by the tests of the programs. The first argument is the build folder.
set -euo pipefail
build=$1
tests=$(cd "$(dirname "$0")/.." && pwd)
train=()
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export CATENA_CACHE_DIR=$build/kernels/catena POCL_CACHE_DIR=$build/kernels/pocl POCL_WORK_GROUP_SPECIALIZATION=0

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect_refusal TEXT COMMAND...: the command fails, without crashing, and says TEXT.
expect_refusal() {
  local text=$1 status=0
  shift
  "$@" >output 2>&1 || status=$?
  ((status > 0 && status < 128)) || fail "'$*' ended with status $status"
  grep -qF -- "$text" output || fail "'$*' did not say '$text' but: $(cat output)"
}

# short_mnist: puts the first 2,560 items of each Fashion-MNIST file in data/, and says so in their headers.
short_mnist() {
  local part file name header item
  mkdir data
  for part in train t10k; do
    for file in "images-idx3-ubyte 16 784" "labels-idx1-ubyte 8 1"; do
      read -r name header item <<<"$file"
      gzip -dc "${CATENA_MNIST_DIR:-/usr/share/datasets/fashion-mnist}/$part-$name.gz" >whole
      {
        head -c 4 whole
        printf '\0\0\x0a\0'
        head -c $((header + 2560 * item)) whole | tail -c +9
      } >"data/$part-$name"
    done
  done
}

# expect_small_loss DEVICE: the example with its own activation learns there.
expect_small_loss() {
  "$build/bin/custom_activation" --device "$1" >losses
  tail -n 1 losses | awk '{ exit !($NF < 1e-3) }' || fail "custom_activation did not learn: $(cat losses)"
}

timeless() { sed -E 's/"elapsed_time":[^,}]*//' "$1/log.jsonl"; }
# expect_same_run FOLDER FOLDER FILE: both have the same log, and that file.
expect_same_run() {
  cmp "$1/$3" "$2/$3" || fail "$3 in $2 differs"
  [[ $(timeless "$1") == "$(timeless "$2")" ]] || fail "the log in $2 differs: $(cat "$2/log.jsonl")"
}
newest() { { find "$1" -name 'snapshot_iter_*[0-9]' | sed 's/.*_//' && echo 0; } | sort -n | tail -n 1; }

# start FOLDER EVERY: starts the command in the array `train`, and waits until it has saved once or has ended.
start() {
  local before
  mkdir -p "$1"
  before=$(newest "$1")
  "${train[@]}" --out "$1" --resume --snapshot-every "$2" >output 2>errors &
  trainer=$!
  while [[ $(newest "$1") == "$before" ]] && kill -0 "$trainer" 2>/dev/null; do sleep 0.002; done
}
finish() {
  status=0
  wait "$trainer" 2>/dev/null || status=$?
  [[ ! -s errors ]] || fail "it wrote to standard error: $(cat errors)"
}

# flags_of PREFIX PACKAGE: what pkg-config gives for an install there, and the way to its shared libraries.
flags_of() {
  local -x PKG_CONFIG_PATH
  PKG_CONFIG_PATH=$(find "$PWD/$1" -name pkgconfig)
  echo "$(pkgconf --cflags --libs "$2") -Wl,-rpath,$(dirname "$PKG_CONFIG_PATH")"
}
