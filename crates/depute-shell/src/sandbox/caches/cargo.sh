#!/usr/bin/env bash
# Cargo rebuilds everything when its home moves. So the user's home, which is read-only here, stays in use for as long
# as it has all that the project needs.
PATH=${PATH//"${0%/*}:"/}
theirs=${CARGO_HOME:-$HOME/.cargo}
ours=$DEPUTE_CACHES/cargo
# Under Landlock, only an attempt tells whether a folder is writable.
if [[ ! $DEPUTE_CACHES ]] || rm "$(mktemp "$theirs/registry/XXXXXX" 2>/dev/null)" 2>/dev/null; then
    exec cargo "$@"
fi

toolchain=() project=() action='' previous=''
for word; do
    case $previous,$word in
    *,--) break ;;
    ,+*) toolchain=("$word") ;;
    --manifest-path,* | --target,*) project+=("$previous" "$word") ;;
    *,--manifest-path=* | *,--target=*) project+=("$word") ;;
    *,[a-z]*) action=${action:-$word} ;;
    esac
    previous=$word
done
[[ $action == fetch || ${project[*]} == *--target* ]] ||
    project+=(--target "$(rustc "${toolchain[@]}" -vV 2>/dev/null | sed -n 's/^host: //p')")

case $action in
add | generate-lockfile | info | install | update | upgrade | vendor) ;;
'' | clean | fmt | help | init | login | new | version) exec cargo "$@" ;;
*) ! cargo "${toolchain[@]}" fetch --frozen "${project[@]}" &>/dev/null </dev/null || exec cargo "$@" ;;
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
