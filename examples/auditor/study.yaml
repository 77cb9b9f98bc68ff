version: 1
description: The auditor's arms, each one switch away from the recipe.
base: recipe.yaml
arms: auditor
seeds: [0, 1, 2]
