"""Dataset readers and case selection."""
