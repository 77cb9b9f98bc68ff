"""Training arms that differ only in their overrides, over seeds, and comparing them."""
