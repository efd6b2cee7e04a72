#!/usr/bin/env bash
# train_mnist, however often it is killed or interrupted, ends as an unbroken run does.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"
short_mnist
train=("$build/bin/train_mnist" --model cnn --epochs 4 --seed 3 --data data)

timeless() { sed -E 's/"elapsed_time":[^,}]*//' "$1/log.jsonl"; }
expect_unbroken_result() {
  cmp "$1/model.npz" unbroken/model.npz || fail "the weights in $1 differ"
  [[ $(timeless "$1") == "$(timeless unbroken)" ]] || fail "the log in $1 differs: $(cat "$1/log.jsonl")"
}
newest() { { find "$1" -name 'snapshot_iter_*[0-9]' | sed 's/.*_//' && echo 0; } | sort -n | tail -n 1; }

# start FOLDER EVERY: starts a run, and waits until it has saved once or has ended.
start() {
  local before
  mkdir -p "$1"
  before=$(newest "$1")
  "${train[@]}" --out "$1" --resume --snapshot-every "$2" >output 2>errors &
  trainer=$!
  while [[ $(newest "$1") == "$before" ]] && kill -0 $trainer 2>/dev/null; do sleep 0.002; done
}
finish() {
  status=0
  wait $trainer 2>/dev/null || status=$?
  [[ ! -s errors ]] || fail "it wrote to standard error: $(cat errors)"
}

"${train[@]}" --out unbroken >output

# With a snapshot after each step, many kills land within a write.
RANDOM=1
kills=0
while :; do
  start killed $((RANDOM % 3 + 1))
  sleep "0.0$((RANDOM % 60 + 10))"
  kill -KILL $trainer 2>/dev/null || true
  finish
  ((status == 137)) || break
  kills=$((kills + 1))
done
((status == 0 && kills >= 3)) || fail "it ended with status $status after $kills kills"
echo "It was killed $kills times"
expect_unbroken_result killed
[[ -z $(find killed -name '.catena-*') ]] || fail "temporary files are left"

for signal in INT:130 TERM:143; do
  start stopped 7
  kill -"${signal%:*}" $trainer
  finish
  ((status == ${signal#*:})) || fail "SIG${signal%:*} gave status $status"
  grep -qF "saved at iteration $(newest stopped);" output || fail "SIG${signal%:*} did not save: $(cat output)"
done
truncate -s 1000 "stopped/snapshot_iter_$(newest stopped)"
"${train[@]}" --out stopped --resume >output 2>errors
grep -q "skipping the damaged snapshot" errors || fail "there was no warning: $(cat errors)"
expect_unbroken_result stopped

"${train[@]}" --out stopped --resume >output
expect_unbroken_result stopped
expect_refusal "cannot load" "${train[@]/#cnn/mlp}" --out stopped --resume
expect_refusal "snapshot-every" "${train[@]}" --snapshot-every 0
