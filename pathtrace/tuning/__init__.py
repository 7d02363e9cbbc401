"""Overlaying partitions, and minimising the mean of their losses."""
