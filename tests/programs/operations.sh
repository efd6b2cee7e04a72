#!/usr/bin/env bash
# benchmarks/operations has a row for every public function, and each row runs.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"

headers=$tests/../include/catena
# A function's declaration starts in the first column with its result, which holds variables or is an array.
{
  sed -nE 's/^(inline )?(Variable|Array|bool|CooMatrix|std::[a-z]+<.*>|[A-Z][A-Za-z]*(Result|Summary)|auto)[ (]([a-z_0-9]+|operator[^(]+)\)?\(.*/\4/p' \
    "$headers"/functions/*.hpp | grep -vx forget_list
  sed -nE 's/^Array ([a-z_0-9]+)\(.*/\1/p' "$headers/core/random.hpp"
} | sort -u >public
for known in max 'operator<=' top_k n_step_lstm forget classification_summary categorical; do
  grep -qxF "$known" public || fail "the search for public functions misses $known"
done

"$build/bin/catena-bench-calls" list | sed -E 's/^\{"name": "([^ "]+).*/\1/' | sort -u >timed
missing=$(comm -23 public timed)
[[ -z $missing ]] || fail "benchmarks/calls/rows has no row for: $missing"

operations=("$tests/../benchmarks/operations" --bench "$build/bin/catena-bench-calls" --alone)
"${operations[@]}" --size small --rounds 1 --window-ms 0 --worst 0 >table
grep -qE '^\| .softmax. \| small \| transposed \| first \| gradient \| [0-9.]+ \|' table || fail "$(head table)"
grep -qE 'argmax. \| small \| contiguous \| last \| forward' table || fail "argmax was not timed"
! grep -qE 'argmax. .*gradient' table || fail "argmax has no gradient to time"
expect_refusal "no row's name matches 'nothing'" "${operations[@]}" nothing
