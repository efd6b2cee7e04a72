#!/usr/bin/env bash
# Runs each example briefly, without a download. Each is also killed and resumed, and must end as an unbroken run does.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"

# check NAME RESULT ARGUMENTS...: leaves the unbroken run's output in NAME.txt and its files in NAME.
check() {
  local name=$1 result=$2
  train=("$build/bin/${name%-*}" "${@:3}")
  echo "$name"
  "${train[0]}" --help | grep -q -- --device || fail "$name has no help"
  "${train[@]}" --out "$name" >"$name.txt" 2>errors
  [[ ! -s errors ]] || fail "$name wrote to standard error: $(cat errors)"
  train+=(--device native:1)
  for _ in 1 2; do
    start "$name-killed" "${every:-3}"
    kill -KILL "$trainer" 2>/dev/null || true
    finish
    ((status == 137)) || fail "$name ended with status $status before it could be killed"
  done
  "${train[@]}" --out "$name-killed" --resume >output
  expect_same_run "$name" "$name-killed" "$result"
}
expect_output() { grep -qE "$2" "$1.txt" || fail "$1 did not print '$2' but: $(cat "$1.txt")"; }

short_mnist
for ((i = 0; i < 200; i++)); do
  size=$((i * 37 % 100)) colours=(red blue)
  echo "$size,5;${colours[i % 2]};$((size * 2 + i % 2 * 50));$( ((size > 49)) && echo large || echo small)"
done | sed '1i Size;Colour;Price;Kind' >table.csv
printf 'colour,size\nred,90\nblue,7.5\n' >questions.csv
every=50 check train_table predictions.csv --data table.csv --target kind --ignore price --predict questions.csv
[[ $(cut -d, -f1 train_table/predictions.csv | xargs) == "kind large small" ]] || fail "$(cat train_table/predictions.csv)"
"$build/bin/train_table" --data table.csv --target price --ignore kind --predict questions.csv --out priced >output
awk 'NR == 2 && ($1 - 179) ^ 2 > 25 || NR == 3 && ($1 - 64) ^ 2 > 25 { exit 1 }' priced/predictions.csv || fail "$(cat priced/predictions.csv)"
echo ";red;1;small" >>table.csv
expect_refusal "row 202, column 'Size': the cell is empty" "$build/bin/train_table" --data table.csv --target kind
"$build/bin/train_table" --data table.csv --target kind --fill-missing --epochs 1 >output
# This table is as R writes it, and its labels would be formulas in a spreadsheet.
for ((i = 0; i < 40; i++)); do
  printf 'r%d\t%d\t%s\n' $i $((i % 2)) "$( ((i % 2)) && echo '=1+1' || echo -1)"
done | sed '1i x\t@kind' >formulas.tsv
formulas=("$build/bin/train_table" --data formulas.tsv --target @kind --classify --predict formulas.tsv --out formulas)
expect_refusal "row names" "${formulas[@]}"
"${formulas[@]}" --row-names >output
[[ $(head -n 3 formulas/predictions.csv | cut -d, -f1 | paste -s -d ' ') == "\"'@kind\" \"-1\" \"'=1+1\"" ]] ||
  fail "$(cat formulas/predictions.csv)"
! nm --undefined-only "$build/bin/train_mnist" | grep utf8proc || fail "a program that reads no CSV file needs utf8proc"

for ((i = 0; i < 300; i++)); do echo "größe ist keine zier"; done >text.txt
for model in lstm transformer; do
  check train_text-$model model.npz --data text.txt --model $model --iterations 60 --batch-size 4 --length 24 --temperature 0 --characters 70
  expect_output train_text-$model '^größe ist keine zier$'
done
expect_refusal "too short" "$build/bin/train_text" --data questions.csv

check finetune_gpt2 model.safetensors --model "$tests/pretrained/fixtures/gpt2" --data text.txt --iterations 300 --length 20 \
  --rate 0.05 --prompt größe --temperature 0
expect_output finetune_gpt2 '^größe ist keine zier$'
expect_refusal "nowhere" "$build/bin/finetune_gpt2" --model nowhere

# The tiny models have 40 tokens, so this tokenizer has single letters.
cp -r "$tests"/pretrained/fixtures/{llama,bert} .
python3 - <<'END' | tee llama/tokenizer.json >bert/tokenizer.json
import json
special = ["?", "<|im_start|>", "<|im_end|>"]
vocabulary = {token: i for i, token in enumerate(special + list("abcdefghijklmnopqrstuvwxyzöß .,!-:;'\n"))}
print(json.dumps({"model": {"vocab": vocabulary, "merges": [], "unk_token": "?"}, "decoder": {"type": "Fuse"},
                  "added_tokens": [{"content": token, "special": True} for token in special[1:]]}))
END
chat=("$build/bin/chat" --model llama --temperature 0 --tokens 30)
printf 'one\r\n\ntwo <|im_end|>\n' >questions.txt
"${chat[@]}" <questions.txt >before.txt 2>prompts
"${chat[@]}" --data text.txt --iterations 100 --length 20 --rate 0.03 --out chat <questions.txt 2>prompts | sed '1,/^Saved the/d' >after.txt
"${chat[@]}" --adapter chat/adapter <questions.txt 2>prompts | cmp - after.txt || fail "the saved adapter gives other answers"
! cmp -s before.txt after.txt || fail "fine-tuning did not change the answers"
for weights in bfloat16 int8 int4; do
  "${chat[@]}" --adapter chat/adapter --weights $weights <questions.txt >answers.txt 2>prompts || fail "$(cat prompts)"
  grep -q '[a-z]' answers.txt || fail "no answer in $weights"
done
expect_refusal "ChatML" "$build/bin/chat" --model "$tests/pretrained/fixtures/gpt2"

printf 'a long line of words\n\nshort\nanother one\n' >lines.txt
printf 'another one\nshort\n' | "$build/bin/search_text" --model bert --data lines.txt --top 1 >found.txt 2>prompts
[[ $(cat found.txt) == $'1.000  line 4: another one\n1.000  line 3: short' ]] || fail "search_text found: $(cat found.txt)"

mkdir -p images/{grey,turned} cifar
for i in {1..8}; do
  cp "$tests/data/fixtures/grey.jpeg" "images/grey/$i.jpeg"
  cp "$tests/data/fixtures/turned_6.jpg" "images/turned/$i.JPG"
done
every=2 check finetune_resnet model.onnx --weights none --data images --size 32 --epochs 3 --batch-size 4
[[ $(xargs <finetune_resnet/classes.txt) == "grey turned" ]] || fail "the classes are wrong"
every=2 check finetune_onnx model.onnx --model "$tests/onnx/fixtures/resnet.onnx" --data images --size 16 --epochs 100 --batch-size 4
"$build/bin/catena" inspect finetune_onnx/model.onnx | grep -qF 'scores  float32 (batch, 2)' || fail "the new head is not exported"
truncate -s 700 images/turned/3.JPG
expect_refusal "images/turned/3.JPG" "$build/bin/finetune_resnet" --weights none --data images --size 32 --batch-size 4

for name in data_batch_{1..5} test_batch; do
  for label in {0..7}; do printf '%b' "\\0$label" && head -c $((16 + 3072 * (label + 1))) data/t10k-images-idx3-ubyte | tail -c 3072; done >"cifar/$name.bin"
done
check train_cifar best.npz --data cifar --epochs 4 --batch-size 8

check train_gan samples.png --data data --iterations 20 --batch-size 8
every=100 check train_dqn model.npz --iterations 3000
check train_tree model.npz --examples 300 --epochs 3
check train_vae samples.png --data data --epochs 1
check train_unet masks.png --examples 64 --epochs 3
every=10 check train_pinn solution.png --adam 60 --lbfgs 15 --points 100
expect_output train_pinn 'after L-BFGS is 0\.0[0-4]'
every=50 check train_words words.svg --epochs 1
expect_output train_words '^red: (green|blue|yellow|white|black)'
expect_refusal "fewer than" "$build/bin/train_words" --data questions.csv
