"""What a step says about one slack of one pattern."""

# The slack carries no boundary of the region.
NO = 0
# It carries a boundary, and vanishes there alone. So the pattern beyond is this one with one entry flipped.
YES = 1
# The pattern beyond is worth a visit. The boundary, if there is one, will be found from there.
VISIT = 2
# As YES, but the pattern beyond has another parent in the tree, and will be visited from there.
CONTACT = 3
# Floats cannot tell.
DOUBT = 4
# It carries a boundary, and vanishes there alone, but more than one entry changes beyond it.
EXCHANGE = 5
