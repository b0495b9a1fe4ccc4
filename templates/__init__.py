"""The Jinja templates of aicreport."""
