"""The change points of a signal: by least squares, or from the pattern of its fused lasso."""
