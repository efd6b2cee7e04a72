#!/usr/bin/env bash
# train_mnist, however often it is killed or interrupted, ends as an unbroken run does.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"
short_mnist
train=("$build/bin/train_mnist" --model cnn --epochs 2 --seed 3 --data data)

expect_unbroken_result() { expect_same_run unbroken "$1" model.npz; }

"${train[@]}" --out unbroken >output

# With a snapshot after each step, many kills land within a write.
RANDOM=1
kills=0
while :; do
  start killed $((RANDOM % 3 + 1))
  sleep "0.0$((RANDOM % 60 + 10))"
  kill -KILL "$trainer" 2>/dev/null || true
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
  kill -"${signal%:*}" "$trainer"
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
