"""`desklane serve`: a run's results over gRPC. It needs the extra `grpc`."""
