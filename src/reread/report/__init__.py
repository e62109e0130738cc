"""One self-contained page: what was checked, tables, figures, and the evidence behind them."""
