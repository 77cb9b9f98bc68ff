description: A cheaper API judge. Needs ANTHROPIC_API_KEY.
model: anthropic:claude-haiku-4-5
price: {input: 1, output: 5, cache_write: 1.25, cache_read: 0.10, date: 2026-12-25}
