#!/usr/bin/env bash
# Go gets a module cache of its own, with links to what the user has downloaded.
PATH=${PATH//"${0%/*}:"/}
[[ $DEPUTE_CACHES && $1 != env ]] || exec go "$@"

{ read -r theirs; read -r workspace; read -r programs; read -r flags; } < <(
    GOTOOLCHAIN=local go env GOMODCACHE GOPATH GOBIN GOFLAGS 2>/dev/null </dev/null
)
# Under Landlock, only an attempt tells whether a folder is writable.
! rm "$(mktemp "$theirs/XXXXXX" 2>/dev/null)" 2>/dev/null || exec go "$@"

ours=$DEPUTE_CACHES/go-modules
{
    mkdir -p "$ours/cache"
    if [[ ! -e $ours/linked || $(find "$theirs/cache/download" -type d -newer "$ours/linked") ]]; then
        touch "$ours/linked"
        cp -Rns "$theirs/cache/download" "$ours/cache"
        # Go writes to these, and makes them again.
        find "$ours/cache/download" -type l \( -name '*.lock' -o -name list -o -path '*/download/sumdb/*' \) -exec rm {} +
    fi
} 2>/dev/null
export GOMODCACHE=$ours GOFLAGS="$flags -modcacherw"
# The state of the checksum database lies in the first folder of GOPATH, and so would installed programs.
GOPATH=$DEPUTE_CACHES/go-path:$workspace GOBIN=${programs:-${workspace%%:*}/bin} exec go "$@"
