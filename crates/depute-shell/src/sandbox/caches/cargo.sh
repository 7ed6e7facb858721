#!/usr/bin/env bash
# Cargo rebuilds everything when its home moves. So the user's home, which is read-only here, stays in use for as long
# as it has all that the project needs.
PATH=${PATH//"${0%/*}:"/}
[[ $DEPUTE_CACHES ]] || exec cargo "$@"

toolchain=() manifest=() targets=() action='' previous=''
for word; do
    case $previous,$word in
    *,--) break ;;
    ,+*) toolchain=("$word") ;;
    --manifest-path,* | *,--manifest-path=*) manifest=(--manifest-path "${word#--manifest-path=}") ;;
    --target,* | *,--target=*) targets+=(--target "${word#--target=}") ;;
    *,[a-z]*) action=${action:-$word} ;;
    esac
    previous=$word
done

# Cargo takes two checkouts of a project for the same, so a worktree must not build where others do.
if [[ $DEPUTE_WORKTREE_BUILDS ]]; then
    facts=$(cargo "${toolchain[@]}" metadata --no-deps --offline --format-version 1 "${manifest[@]}" 2>/dev/null </dev/null)
    top=$(git rev-parse --show-toplevel 2>/dev/null)
    for kind in target build; do
        [[ $facts != *\"${kind}_directory\":* || $facts == *\"${kind}_directory\":\"${top:-$PWD}/* ]] ||
            export CARGO_TARGET_DIR=$DEPUTE_WORKTREE_BUILDS/target CARGO_BUILD_BUILD_DIR=$DEPUTE_WORKTREE_BUILDS/target
    done
fi

theirs=${CARGO_HOME:-$HOME/.cargo}
ours=$DEPUTE_CACHES/cargo
# Under Landlock, only an attempt tells whether a folder is writable.
! rm "$(mktemp "$theirs/registry/XXXXXX" 2>/dev/null)" 2>/dev/null || exec cargo "$@"

case $action in
add | generate-lockfile | info | install | update | upgrade | vendor) ;;
'' | clean | fmt | help | init | login | new | version) exec cargo "$@" ;;
*)
    [[ $action == fetch || ${targets[*]} ]] ||
        targets=(--target "$(rustc "${toolchain[@]}" -vV 2>/dev/null | sed -n 's/^host: //p')")
    ! cargo "${toolchain[@]}" fetch --frozen "${manifest[@]}" "${targets[@]}" &>/dev/null </dev/null || exec cargo "$@"
    ;;
esac

# What the user has downloaded is not fetched again, so that offline builds and private registries work.
{
    mkdir -p "$ours/registry" "$ours/git"
    find -L "$ours/registry/cache" -type l -exec rm {} +
    cp -Rns "$theirs/registry/cache" "$ours/registry"
    cp -Rn "$theirs/registry/index" "$ours/registry"
    cp -Rn "$theirs/git/db" "$ours/git"
    for name in config config.toml bin; do
        [[ ! -e $theirs/$name ]] || ln -sfn "$theirs/$name" "$ours/$name"
    done
} 2>/dev/null
CARGO_HOME=$ours exec cargo "$@"
