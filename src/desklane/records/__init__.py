"""The formats of a bundle, and how to read and write them."""
