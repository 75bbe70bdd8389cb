"""A run's results for programs: `desklane results`, and `desklane serve` over gRPC."""
