description: A dearer API judge, for the top of a cascade. Needs ANTHROPIC_API_KEY.
model: anthropic:claude-opus-4-6
price: {input: 5, output: 25, cache_write: 6.25, cache_read: 0.50, date: 2026-12-25}
