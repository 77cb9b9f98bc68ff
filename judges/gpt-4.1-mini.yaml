description: An OpenAI API judge that also gives token probabilities. Needs OPENAI_API_KEY.
model: openai:gpt-4.1-mini
price: {input: 0.4, output: 1.6, date: 2026-04-01}
