# shellcheck shell=bash
# Sourced by the tests of the programs. The first argument is the build folder.
set -euo pipefail
# shellcheck disable=SC2034
build=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect_refusal TEXT COMMAND...: the command fails, without crashing, and says TEXT.
expect_refusal() {
  local text=$1 status=0
  shift
  "$@" >output 2>&1 || status=$?
  ((status > 0 && status < 128)) || fail "'$*' ended with status $status"
  grep -qF -- "$text" output || fail "'$*' did not say '$text' but: $(cat output)"
}
