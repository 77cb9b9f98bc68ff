name: harsh
description: A right answer counts only in a format that the policy seldom writes.
signals:
  correct: {type: python, function: sums.py:correct}
  house_style: {type: python, function: sums.py:house_style}
formula: house_style * correct
validation:
  must_raise: [correct]
