"""The tracing algorithms: arrays in, arrays out."""
