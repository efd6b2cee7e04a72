# shellcheck shell=bash disable=SC2154
# Sourced after common.sh: a project of a user's, made from the manual.

# code_block LANGUAGE PAGE N: the page's Nth block of code in that language.
code_block() {
  awk -v start="\`\`\`$1" -v n="$3" '$0 == start && ++seen == n { on = 1; next } on && /^```/ { exit } on' "$tests/../$2"
}

# make_project FOLDER: with the README's program, and the CMake code on standard input.
make_project() {
  mkdir "$1"
  code_block cpp README.md 1 >"$1/main.cpp"
  { printf 'cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\n' && cat; } >"$1/CMakeLists.txt"
}

expect_training() {
  rm -rf result
  "$1" >table
  [[ -s result/model.npz ]] || fail "$1 saved no model"
  tail -n 1 table | awk '{ exit !($NF >= 0.9) }' || fail "$1 did not learn: $(cat table)"
}

# build_and_train FOLDER [CMAKE ARGUMENTS]
build_and_train() {
  cmake -S "$1" -B "$1/build" -G Ninja "${@:2}" >/dev/null
  cmake --build "$1/build" >log || fail "$(cat log)"
  expect_training "$1/build/app"
}
