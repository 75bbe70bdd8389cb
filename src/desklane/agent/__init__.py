"""Plain-language steps, worked out once by an executor and replayed from then on."""
