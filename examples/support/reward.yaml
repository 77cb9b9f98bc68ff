name: support-reply
signals:
  quality:
    type: rubric
    criteria:
      - {text: Names the cause of the fault, weight: 2}
      - Tells the customer what to do next
      - {text: Promises a refund, weight: -1}
  brief: {type: length, max_words: 200}
formula: quality * (0.8 + 0.2 * brief)
