#!/bin/sh
# Times `depute refs` in a tree of 100,000 Python files, of which 100 call the symbol by an alias.
# Usage: bench/refs_scale.sh [DEPUTE]
set -eu
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

echo 'from dates import parse_date as to_date' >"$tree/compat.py"
echo 'def parse_date(text): ...' >"$tree/dates.py"
filler=$(seq -f 'def function_%g(value): return value + 1' 25)
for package in $(seq 100); do
    mkdir "$tree/p$package"
    printf 'from compat import to_date\nto_date("x")\n' >"$tree/p$package/caller.py"
    for module in $(seq 999); do
        echo "$filler" >"$tree/p$package/m$module.py"
    done
done

for symbol in absent parse_date; do
    echo "$symbol"
    bash -c 'time "$@"' _ "${1:-depute}" refs "$symbol" --json -C "$tree" | grep -o '"call"' | wc -l
done
