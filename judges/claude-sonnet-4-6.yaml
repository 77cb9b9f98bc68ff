description: The judge of AblationBench's published tables. Needs ANTHROPIC_API_KEY.
model: anthropic:claude-sonnet-4-6
price: {input: 3, output: 15, cache_write: 3.75, cache_read: 0.30, date: 2026-12-25}
