#!/usr/bin/env bash
# To uv, a worktree's project files look new. It would install the project again, which takes the network.
PATH=${PATH//"${0%/*}:"/}
if [[ $DEPUTE_WORKTREE_BUILDS && $1 == run && -e .venv && ! " $*" =~ \ --(extra|group|all-|only-|package|python) ]] &&
    [[ ! $(git status --porcelain -- '*pyproject.toml' '*uv.lock' 2>&1) ]]; then
    export UV_NO_SYNC=1
fi
exec uv "$@"
