"""report.html: one static page, and a script for each cell that it loads on demand."""
