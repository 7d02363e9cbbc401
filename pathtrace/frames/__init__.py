"""A domain bound to a problem."""
