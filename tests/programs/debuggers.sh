#!/usr/bin/env bash
# GDB and LLDB show arrays, variables and links with the installed printers, and an uncaught error's line.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"

cmake --install "$build" --prefix prefix >/dev/null
printers=$PWD/prefix/share/catena/debuggers
python3 -c 'import sys, xml.dom.minidom as xml; xml.parse(sys.argv[1])' "$printers/catena.natvis"
command -v gdb lldb-19 >/dev/null || exit 77
source=$tests/programs/debugged/main.cpp
# shellcheck disable=SC2046
g++ -g -femit-class-debug-always "$source" $(flags_of prefix catena) -o app
line=$(grep -n 'the faulty line' "$source" | cut -d : -f 1)

gdb -nx -batch -ex "source $printers/catena_gdb.py" -ex run -ex backtrace -ex 'frame function main' -ex 'info locals' ./app >gdb.txt 2>&1
lldb-19 -x -b -o "command script import $printers/catena_lldb.py" -o 'settings set target.disable-aslr false' -o run \
  -k 'thread backtrace' -k 'script f = [f for f in lldb.thread if f.name == "main"][0]; print(*f.locals, sep="\n")' -k quit ./app >lldb.txt 2>&1 || true
for output in gdb.txt lldb.txt; do
  while read -r text; do
    grep -qF -- "$text" $output || fail "$output lacks '$text': $(cat $output)"
  done <<END
/out: linear:
main.cpp:$line
matrix = int16 (2, 2) on cpu [[1, 4], [2, 5]]
narrow = bfloat16 (2,) on cpu [1.5, -2]
large = float64 (1000,) on cpu [0, 1, 2, ..., 997, 998, 999]
absent = undefined
x = float32 (1, 3) on cpu [[1, 2, 3]], grad float32 (1, 3) on cpu [[2, 4, 6]]
W = float32 (2, 3) on cpu [[0.5, 0.5, 0.5], [0.5, 0.5, 0.5]]
END
  ! grep -q anchors_ $output || fail "$output shows the bookkeeping of links"
done
