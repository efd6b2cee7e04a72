#!/usr/bin/env bash
# Usage: exchange.sh BUILD PORT_BUILD SUFFIX [RUNNER...]. Files and snapshots go from this machine's programs to a port's
# and back, through a folder whose name is not ASCII. SUFFIX ends the names of the port's programs, as ".exe" does.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"
port=$2/bin suffix=$3 runner=("${@:4}")
here() { "$build/bin/$1" "${@:2}"; }
there() { "${runner[@]}" "$port/$1$suffix" "${@:2}"; }

short_mnist
folder='größe 模型'
flags=(--data data --model mlp --resume)
here train_mnist "${flags[@]}" --epochs 3 --out unbroken >/dev/null
here train_mnist "${flags[@]}" --epochs 1 --out "$folder" >/dev/null
ours=$(newest "$folder")
there train_mnist "${flags[@]}" --epochs 2 --out "$folder" >log
grep -q "Resuming from $folder" log || fail "the port did not resume: $(cat log)"
theirs=$(newest "$folder")
here train_mnist "${flags[@]}" --epochs 3 --out "$folder" >log
((theirs > ours)) || fail "the port saved no snapshot"
grep -q "Resuming from .*_iter_$theirs" log || fail "the port's snapshot was not taken up: $(cat log)"
here catena diff {unbroken,"$folder"}/model.npz --atol 1e-4 || fail "the run that changed ports went another way"

for format in npz safetensors; do
  here catena convert unbroken/model.npz "$folder/ours.$format"
  there catena convert "$folder"/{ours,theirs}.$format
  cmp "$folder"/{ours,theirs}.$format || fail "the port writes other bytes in $format"
done

printf 'a\r\n\x1a é' >text
cp -r "$tests/pretrained/fixtures/gpt2" . # on Windows, an argument that starts with a slash is a flag
tokens() { "$1" catena tokenize gpt2 <text | tr -d '\r'; }
[[ $(tokens here) == "$(tokens there)" ]] || fail "the port reads standard input differently"
