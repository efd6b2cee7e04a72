#!/usr/bin/env bash
# Trains on the first images of Fashion-MNIST.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"
train=$build/bin/train_mnist

short_mnist
gzip data/train-images-idx3-ubyte

for model in mlp cnn; do
  for threads in 1 2; do
    "$train" --model $model --epochs 2 --seed 3 --threads $threads --data data --out $model$threads >table 2>errors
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
"$train" --epochs 2 --seed 3 --device native:1 --data data --out moved >table
cmp moved/model.npz cnn1/model.npz || fail "the model depends on the device"
"$train" --epochs 2 --seed 4 --data data --out reseeded >table
! cmp -s reseeded/model.npz cnn1/model.npz || fail "the seed has no effect"

expect_refusal "no device 'tpu'" "$train" --device tpu --data data
expect_refusal "resnet" "$train" --model resnet
expect_refusal "nowhere/train-images-idx3-ubyte' is missing" "$train" --data nowhere
expect_refusal "dataset-fashion-mnist" "$train" --data nowhere
truncate -s 100000 data/train-images-idx3-ubyte.gz
expect_refusal "train-images-idx3-ubyte.gz' is cut short" "$train" --data data
expect_refusal "--reinstall" "$train" --data data
