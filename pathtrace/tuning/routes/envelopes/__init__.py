"""Branch and bound for every loss on every exact partition, which lies between two affine functions on each box."""
