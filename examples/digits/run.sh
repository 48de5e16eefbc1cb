#!/bin/sh
set -eu
here=$(dirname "$0")

python "$here/register.py"
for lr in 0.03 0.1 0.3; do
  eyecatch jobs submit --name "lr-$lr" --group digits --dataset digits -- \
    python "$here/train.py" --lr "$lr"
done

eyecatch worker &
trap 'kill $!' EXIT
eyecatch jobs wait
eyecatch runs compare --group digits
