#!/bin/sh
# Usage: setup.sh STUDY [none]. With `none`, nothing is sandboxed.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
isolation=${2:-sandbox}

ares init "$1" --mode experiment --question "How well do circles of any size fill a square?"
cd "$1"
cp -R "$here/task" "$here/candidate" .
git init --quiet candidate
git -C candidate add pack.py
git -C candidate -c user.name=ares -c user.email=ares@localhost commit --quiet -m "Pack on a grid"

ares protocol --file "$here/protocol.toml"
ares selection --file "$here/selection.toml" --repo candidate
ares final seeds --file "$here/final.toml"
ares executor set --runtime process --isolation "$isolation"
ares gate approve design
ares agent set scripted --command "python3 '$here/scripted_proposer.py'" --isolation "$isolation"
ares loop set --file "$here/loop.toml" --repo candidate
ares gate approve loop
