#!/usr/bin/env bash
# The catena command.
fixtures=$(cd "$(dirname "$0")/../serializers/fixtures" && pwd)
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"
catena=$build/bin/catena

# expect_output STATUS PATTERN ARGUMENTS...
expect_output() {
  local status=0
  "$catena" "${@:3}" >output 2>&1 || status=$?
  ((status == $1)) || fail "'catena ${*:3}' ended with status $status: $(cat output)"
  grep -qE -- "$2" output || fail "'catena ${*:3}' did not match '$2' but said: $(cat output)"
}

expect_output 0 '^catena [0-9]+\.[0-9]+\.[0-9]+$' --version
expect_output 0 'convert' --help
expect_output 0 '--json' inspect --help
expect_output 0 '^cpu ' devices
expect_output 2 'inspect'
expect_output 2 'FILE is required' inspect
expect_output 2 "^catena: cannot load 'nothing': No such file" inspect nothing

expect_output 0 '^arr_0 +\(2, 3\) +float32 +0 +5 +0 +0$' inspect "$fixtures/fortran.npy"
expect_output 0 '"key":"float8_e5m2","dtype":"float16","shape":\[256\],"size":256,"min":-57344.0,"max":57344.0,"nans":6,"infs":2' \
  inspect --json "$fixtures/float8.safetensors"
expect_output 0 '^words +- +strings' inspect "$fixtures/words.npz"
expect_output 0 '^x +\(2,\) +bfloat16 +-2.5 +1 ' inspect --void-dtype bfloat16 "$fixtures/bfloat16.npz"

# A snapshot has text, absent entries and scalars. It passes through every format that this build has.
previous=$fixtures/chainer/snapshot_iter_4
formats=(safetensors marshal npz)
! "$catena" inspect "$fixtures/chainer/lazy.h5" >output 2>&1 || formats+=(h5)
for format in "${formats[@]}"; do
  "$catena" convert "$previous" "copy.$format" --compress
  expect_output 0 '^All [0-9]{2} entries agree$' diff "$fixtures/chainer/snapshot_iter_4" "copy.$format"
  expect_output 0 '"naming":"unknown"' inspect --json "copy.$format"
  previous=copy.$format
done
"$catena" convert "$fixtures/ruby.marshal" ruby.npz
expect_output 0 '"naming":"red_chainer".*"key":"net/l1/W"' inspect --json ruby.npz
expect_output 2 'one array, not' convert ruby.npz ruby.npy
expect_output 2 'must end in' convert ruby.npz ruby.bin
expect_output 2 "'words'.*strings" convert "$fixtures/words.npz" words.safetensors
[[ ! -e ruby.npy && ! -e words.safetensors ]] || fail "a failed conversion left a file"

# An entry that cannot be read is named, and does not block the others.
expect_output 0 '^settings +- +unreadable' inspect "$fixtures/mixed.npz"
expect_output 2 "'complex'.*--skip-unreadable" convert "$fixtures/mixed.npz" mixed.safetensors
expect_output 0 "'settings'.*pickled.*left out" convert --skip-unreadable "$fixtures/mixed.npz" mixed.safetensors
expect_output 1 '^settings: only in A$' diff "$fixtures/mixed.npz" mixed.safetensors
expect_output 2 'could not be compared, and 0 of the others differ' diff "$fixtures"/mixed.npz{,}
expect_output 2 '^complex/x +- +unreadable' inspect "$fixtures/refused.npz"
expect_output 0 "not converted: metadata 'by'" convert --skip-unreadable "$fixtures/library.safetensors" library.npz
expect_output 0 "^not read: metadata 'by'" inspect "$fixtures/library.safetensors"

expect_output 0 'agree' diff "$fixtures/float8.safetensors" "$fixtures/float8.safetensors"
expect_output 1 '^0/W: 16 of 16 elements differ, by up to [0-9.]+$' diff "$fixtures"/chainer/equal_{0,1}.npz
expect_output 0 'agree' diff --atol 10 "$fixtures"/chainer/equal_{0,1}.npz
expect_output 1 '^W: only in B$' diff "$fixtures"/chainer/{equal_0,lazy}.npz
expect_output 1 '^arr_0: shape \(2, 3\) against text$' diff "$fixtures"/{fortran,word}.npy

expect_output 0 "model.channels_last .*float32" inspect "$fixtures/zip_2.pt"
"$build/bin/catena" convert "$fixtures/older_4.pt" checkpoint.safetensors
expect_output 0 "" diff "$fixtures/zip_2.pt" checkpoint.safetensors
expect_output 2 "state_dict" inspect "$fixtures/pytorch/module.pt"
expect_output 0 "^shards, 21 entries" inspect "$tests/pretrained/fixtures/mistral/model.safetensors.index.json"

encoder=$tests/onnx/fixtures/encoder
expect_output 0 '^input +ids +int64 \(.+, .+\)$' inspect "${encoder}_11.onnx"
expect_output 0 '"Softmax":1,.*"unsupported":\[\]' inspect --json "${encoder}_11.onnx"
expect_output 0 '^value +/Softmax_output_0 +Softmax$' inspect --values "${encoder}_11.onnx"
"$catena" run "${encoder}_11.onnx" --inputs "${encoder}_inputs.npz" --outputs y.safetensors
expect_output 0 'agree' diff --atol 1e-5 y.safetensors "${encoder}_outputs.npz"
expect_output 2 "'ids', int64 .* is missing" run "${encoder}_11.onnx" --outputs y.npz
expect_output 2 "cannot import" run "$fixtures/fortran.npy" --outputs y.npz

# In a byte-level vocabulary, "!" has the id 0, and a line end the id 198.
gpt2=$tests/pretrained/fixtures/gpt2
printf '!\n!' | expect_output 0 '^\[0,198,0\]$' tokenize "$gpt2"
printf '' | expect_output 0 '^\[\]$' tokenize "$gpt2"
printf 'a\xff' | expect_output 2 "not UTF-8" tokenize "$gpt2"
