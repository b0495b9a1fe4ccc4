"""Methods and results text, plots and whole reports."""
