"""Pure statistics: intervals and tests."""
