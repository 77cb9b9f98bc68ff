"""HTML, plots and tables, made from plain results."""
