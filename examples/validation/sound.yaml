name: sound
description: One right answer to a sum.
signals:
  correct: {type: python, function: sums.py:correct}
validation:
  must_raise: [correct]
