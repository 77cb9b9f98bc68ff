description: The response's length in characters. A judge that cannot beat this has learned nothing else.
type: python
function: longer_answer.py:characters
