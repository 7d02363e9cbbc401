"""`overlay`, and the result that it returns."""
