"""Statistics over per-case rows, their validity screens and their printed forms."""
