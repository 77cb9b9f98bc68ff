"""Stage 2: training students, and choosing among them."""
