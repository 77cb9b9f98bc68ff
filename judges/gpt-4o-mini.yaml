description: An OpenAI API judge that also gives token probabilities. Needs OPENAI_API_KEY.
model: openai:gpt-4o-mini
price: {input: 0.15, output: 0.6, date: 2026-04-01}
