#!/bin/sh
# Usage: setup.sh STUDY [none]. With `none`, nothing is sandboxed.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
isolation=${2:-sandbox}

ares init "$1" --template training --question "Can a perceptron read handwritten digits better?"
cd "$1"
ares protocol --file protocol.toml
ares selection --file selection.toml
ares final seeds --file final.toml
ares executor set --runtime process --isolation "$isolation"
ares gate approve design
ares agent set scripted --command "python3 '$here/scripted_proposer.py'" --isolation "$isolation"
ares loop set --file "$here/loop.toml" --repo candidate
ares gate approve loop
