#!/usr/bin/env bash
# The manual's C++ compiles, the tutorial runs and learns, and links lead somewhere.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/programs/common.sh
source "$here/common.sh"
root=$(dirname "$tests")
compile=("${CXX:-c++}" -std=c++20 -I"$root/include" -Werror)

pages=0
{
  echo '#include "docs/context.hpp"'
  for page in "$root"/docs/*.md; do
    [[ $page != */tutorial.md ]] || continue
    echo "namespace manual::page$((++pages)) {" && awk -f "$tests/docs/snippets.awk" "$page" && echo "}"
  done
  echo "namespace catena::functions {" && awk -f "$tests/docs/snippets.awk" "$root/CONTRIBUTING.md" && echo "}"
} >snippets.cpp
"${compile[@]}" -I"$tests" -I"$root/src" -fsyntax-only snippets.cpp

awk -v program=1 -f "$tests/docs/snippets.awk" "$root/docs/tutorial.md" >tutorial.cpp
cmake --install "$build" --prefix prefix >/dev/null
# shellcheck disable=SC2046
"${compile[@]}" -Wall -Wextra tutorial.cpp $(flags_of prefix catena) -o tutorial
./tutorial >output
grep -qE '^2 .* 0\.8[0-9]*$' output || fail "the tutorial did not learn: $(cat output)"
grep -q 'of class 9' output || fail "the first test image is a boot: $(cat output)"

for page in "$root"/*.md "$root"/docs/*.md; do
  while IFS='#' read -r file anchor; do
    target=$(dirname "$page")/${file:-$(basename "$page")}
    [[ -e $target ]] || fail "$page links to $file"
    headings=$(sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; p}' "$target")
    [[ -z $anchor ]] || grep -qix -- "$anchor" <<<"$headings" || fail "$page links to $file#$anchor"
  done < <(grep -oE '\]\(([A-Za-z./-]+\.md)?(#[a-z0-9_-]+)?\)' "$page" | tr -d '])(' | grep .)
done
