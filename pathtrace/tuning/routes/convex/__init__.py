"""A convex loss of one flat instance, exactly."""
