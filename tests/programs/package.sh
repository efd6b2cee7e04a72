#!/usr/bin/env bash
# Installs Catena, and builds and runs the README's program against it from outside the checkout.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/programs/common.sh
source "$here/common.sh"

cmake --install "$build" --prefix "$work/prefix" >/dev/null
mkdir user
# first_block LANGUAGE: the README's first block of code in that language.
first_block() { awk -v start="\`\`\`$1" '$0 == start { on = 1; next } on && /^```/ { exit } on' "$here/../../README.md"; }
first_block cpp >user/main.cpp
{
  echo 'cmake_minimum_required(VERSION 3.25)'
  echo 'project(user CXX)'
  first_block cmake
} >user/CMakeLists.txt

cmake -S user -B user/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_CXX_FLAGS='-O2 -Wall -Wextra -Werror' >/dev/null
cmake --build user/build
user/build/app >table
[[ -s result/model.npz ]] || fail "the program saved no model"
tail -n 1 table | awk '{ exit !($NF >= 0.9) }' || fail "the program did not learn: $(cat table)"
