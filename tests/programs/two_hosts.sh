#!/usr/bin/env bash
# Trains on two hosts, cuts the cable between them in mid-run, and resumes.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/programs/common.sh
source "$here/common.sh"
# shellcheck source=scripts/two-hosts.sh
source "$here/../../scripts/two-hosts.sh"

trap 'remove_hosts; rm -rf "$work"' EXIT
create_hosts || exit 77
job() { on_both_hosts timeout -s KILL 100 "$build/bin/catena-distributed-resumable" "$@"; }

job unbroken 0 >unbroken.txt
[[ $(cut -d' ' -f2 unbroken.txt | sort -u | wc -l) == 1 && $(wc -l <unbroken.txt) == 2 ]] || fail "$(cat unbroken.txt)"

# The job waits at step 25 for the file `go`, so that the cut comes between two snapshots.
job cut 25 >output 2>&1 &
launcher=$!
while [[ ! -e cut.0/waiting ]] && kill -0 "$launcher" 2>/dev/null; do sleep 0.05; done
set_cable down
SECONDS=0
touch go
while [[ ! -s cut.0/error || ! -s cut.1/error ]] && ((SECONDS < 30)); do sleep 0.1; done
for rank in 0 1; do
  grep -q 'has not answered for 3 seconds' "cut.$rank/error" || fail "rank $rank did not fail in time: $(cat output)"
done
while kill -0 "$launcher" 2>/dev/null; do
  ((SECONDS < 60)) || fail "mpirun still runs $SECONDS s after the cut"
  sleep 0.1
done
if wait "$launcher"; then fail "mpirun ended with status 0"; fi
echo "The job ended $SECONDS s after the cut."

set_cable up
job cut 0 >resumed.txt
[[ $(cut -d' ' -f1 resumed.txt | sort -u) == 20 ]] || fail "it did not resume from step 20: $(cat resumed.txt)"
[[ $(cut -d' ' -f2 resumed.txt) == "$(cut -d' ' -f2 unbroken.txt)" ]] || fail "the resumed job differs"
[[ -z $(find cut.1 -name 'snapshot*') ]] || fail "the second host has a snapshot"
