version: 1
description: GRPO, ungated self-distillation and SDAR, side by side.
base: textworld.yaml
arms: sdar
seeds: [0, 1]
