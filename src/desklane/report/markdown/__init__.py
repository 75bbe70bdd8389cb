"""The Markdown reports: a run's summary and the vision gate's report."""
