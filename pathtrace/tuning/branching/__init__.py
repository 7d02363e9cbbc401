"""Branch and bound on the mean loss, for any model of it on patches."""
