"""Which regions of several partitions have interior in common."""
