#!/bin/sh
# Usage: run.sh ENVIRONMENT NEW_FOLDER
set -eu
here=$(cd "$(dirname "$0")" && pwd)
environment=$(cd "$1" && pwd)
mkdir "$2"
cd "$2"

"$environment/bin/python" "$here/make_data.py" data

git init --quiet repo
cp "$here/train.py" repo/
git -C repo add train.py
git -C repo -c user.name=Example -c user.email=example@example.invalid \
    commit --quiet --message "Two convolutions"

ares init study --mode experiment --question "How well does a small network tell shapes apart?"
echo "Write the class of each test image to classes.txt, one a line." >study/task/task.md
cp "$here/evaluate.py" study/task/evaluator/
mkdir -p study/task/known-bad/one-answer
echo 0 >study/task/known-bad/one-answer/classes.txt

ares protocol study --file "$here/protocol.toml"
ares executor set study --runtime process --environment "$environment" \
    --data shapes=data/shapes --data labels=data/labels
ares executor check study
ares gate approve study design
ares attempt run study --repo repo --commit HEAD --seed 1 --seed 2

first=$(ares attempt list study --json |
    "$environment/bin/python" -c 'import json, sys; print(json.load(sys.stdin)["attempts"][0]["id"])')
ares attempt fetch study "$first" --to model --only 'output/*.pt'
