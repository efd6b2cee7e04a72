#!/usr/bin/env bash
# Trains on the first images of Fashion-MNIST.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"
program=$build/bin/train_mnist

short_mnist
gzip data/train-images-idx3-ubyte

for model in mlp cnn; do
  for threads in 1 2; do
    "$program" --model $model --epochs 2 --seed 3 --threads $threads --data data --out $model$threads >table 2>errors
    [[ ! -s errors ]] || fail "it wrote to standard error: $(cat errors)"
  done
  cmp ${model}1/model.npz ${model}2/model.npz || fail "$model depends on the number of threads"
  [[ $(wc -l <${model}1/log.jsonl) == 2 ]] || fail "the log of $model does not have two rows"
  last=$(tail -n 1 ${model}1/log.jsonl)
  for key in '"epoch":2,' '"iteration":' '"main/loss":' '"elapsed_time":'; do
    [[ $last == *$key* ]] || fail "$key is not in $last"
  done
  [[ $last =~ \"validation/main/accuracy\":0\.[7-9] ]] || fail "$model did not learn: $last"
done
for file in loss.svg accuracy.svg predictions.svg; do
  [[ -s cnn2/$file ]] || fail "$file is missing"
  grep -qF "cnn2/$file" table || fail "it does not point at $file"
done
"$program" --epochs 2 --seed 3 --device native:1 --data data --out moved >table
cmp moved/model.npz cnn1/model.npz || fail "the model depends on the device"
"$program" --epochs 2 --seed 3 --static --data data --out replayed >table 2>errors
[[ ! -s errors ]] || fail "the static graph gave up: $(cat errors)"
expect_same_run cnn1 replayed model.npz
"$program" --epochs 2 --seed 4 --data data --out reseeded >table
! cmp -s reseeded/model.npz cnn1/model.npz || fail "the seed has no effect"

expect_refusal "no device 'tpu'" "$program" --device tpu --data data
expect_refusal "resnet" "$program" --model resnet
expect_refusal "nowhere/train-images-idx3-ubyte' is missing" "$program" --data nowhere
expect_refusal "dataset-fashion-mnist" "$program" --data nowhere
truncate -s 100000 data/train-images-idx3-ubyte.gz
expect_refusal "train-images-idx3-ubyte.gz' is cut short" "$program" --data data
expect_refusal "--reinstall" "$program" --data data
