description: The default. A small entailment model that runs on a CPU; enough to try the tool, too weak to rank models.
model: nli:MoritzLaurer/deberta-v3-base-zeroshot-v2.0
