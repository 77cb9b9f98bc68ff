# Your own preference pairs. sample.jsonl is invented and model-written, as are its labels.
files: {}
