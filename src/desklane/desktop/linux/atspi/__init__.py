"""Accessibility over AT-SPI: reading trees, and asking widgets to act."""
