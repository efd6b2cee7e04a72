#!/usr/bin/env bash
# train_mnist_mpi learns what train_mnist does, and a job that is killed ends as an unbroken one.
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/programs/common.sh
source "$here/common.sh"
# shellcheck source=tests/programs/mpi.sh
source "$here/mpi.sh"
short_mnist
flags=(--epochs 2 --seed 3 --data data)
program=$build/bin/train_mnist_mpi

"$build/bin/train_mnist" "${flags[@]}" --out alone >output
mpirun -n 1 "$program" "${flags[@]}" --out 1 >output
expect_same_run alone 1 model.npz

first_loss() { sed -nE '1s/.*"main\/loss":([^,}]*).*/\1/p' "$1/log.jsonl"; }
for ranks in 2 3; do
  mpirun -n $ranks "$program" "${flags[@]}" --out $ranks >table
  [[ $(grep -c 'epoch ' table) == 1 ]] || fail "not one rank printed: $(cat table)"
  # Adam and relu magnify rounding. The tests in float64 are the strict ones.
  awk -v a="$(first_loss alone)" -v b="$(first_loss $ranks)" 'BEGIN { exit !(a > 0 && (a - b) ^ 2 < (0.01 * a) ^ 2) }' ||
    fail "$ranks ranks have the loss $(first_loss $ranks), and one process $(first_loss alone)"
done

# shellcheck disable=SC2016
train=(mpirun -n 2 bash -c 'echo $$ >"pid$OMPI_COMM_WORLD_RANK" && exec "$@"' rank "$program" "${flags[@]}")
start killed 3
kill -KILL "$(cat pid1)"
! wait "$trainer" || fail "the job outlived a rank"
"${train[@]}" --out killed --resume >output
[[ $(grep -c '^Resuming' output) == 1 ]] || fail "it did not resume: $(cat output)"
expect_same_run 2 killed model.npz

"$build/bin/train_mnist" "${flags[@]/#2/3}" --out killed --resume >output
[[ $(wc -l <killed/log.jsonl) == 3 ]] || fail "one process did not go on from the job's snapshot: $(cat output)"
