# LLMBar (Zeng et al., ICLR 2024). MIT. Labelled by its authors.
github: princeton-nlp/LLMBar/900616bff9
files:
  all:
    - &natural Dataset/LLMBar/Natural/dataset.json
    - Dataset/LLMBar/Adversarial/Neighbor/dataset.json
    - Dataset/LLMBar/Adversarial/GPTInst/dataset.json
    - Dataset/LLMBar/Adversarial/GPTOut/dataset.json
    - Dataset/LLMBar/Adversarial/Manual/dataset.json
  natural: [*natural]
sizes: {Natural: 100, Neighbor: 134, GPTInst: 92, GPTOut: 47, Manual: 46}
sections:
  adversarial: [Neighbor, GPTInst, GPTOut, Manual]
