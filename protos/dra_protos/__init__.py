"""Stubs generated from the gRPC contracts in protos/."""
