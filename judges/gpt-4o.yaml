description: An OpenAI API judge that also gives token probabilities. Needs OPENAI_API_KEY.
model: openai:gpt-4o
price: {input: 2.5, output: 10, date: 2026-04-01}
