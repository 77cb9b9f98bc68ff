#!/usr/bin/env bash
# Builds 8 training and 16 held-out games, each won by one command. Needs the episodes extra.
set -euo pipefail
cd "$(dirname "$0")"
for seed in $(seq 24); do
  part=$([ "$seed" -le 8 ] && echo train || echo held-out)
  tw-make custom --world-size 1 --nb-objects 2 --quest-length 1 --seed "$seed" --output "games/$part/$seed.z8" --silent --force
done
python any_command.py games/train > games/any-command.jsonl
