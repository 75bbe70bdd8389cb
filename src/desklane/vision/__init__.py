"""Judging screenshots. It is imported only where one is judged."""
