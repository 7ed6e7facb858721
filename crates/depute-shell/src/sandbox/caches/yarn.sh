#!/usr/bin/env bash
# Yarn 1 gets a cache of its own. Later versions read the same variable, but keep their cache in the project.
PATH=${PATH//"${0%/*}:"/}
folder=$PWD/
while [[ $folder == */* ]]; do
    folder=${folder%/*}
    [[ ! -e $folder/.yarnrc.yml ]] || exec yarn "$@"
done
[[ ! $DEPUTE_CACHES ]] || export YARN_CACHE_FOLDER=$DEPUTE_CACHES/yarn
exec yarn "$@"
