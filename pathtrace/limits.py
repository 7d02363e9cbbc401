"""The stated limits on size. Past them, pathtrace refuses before it allocates."""

MAX_FILE_BYTES = 2 * 2**30
MAX_COLUMNS = 20_000
MAX_SIGNAL_POINTS = 10**7
# For a sparse matrix that must be made dense, at 8 bytes an entry.
MAX_DENSE_ENTRIES = 2**28

# The defaults of `max_regions`. A path stores a few numbers a knot; other partitions store patterns and pairs.
MAX_PATH_REGIONS = 2 * 10**7
MAX_REGIONS = 2 * 10**6
# With weights in the Hessian, each cell keeps its equations.
MAX_RATIONAL_REGIONS = 10**5
MAX_PATTERN_BYTES = 2**28
# Past so many regions, `count` stops keeping the patterns of a low box.
MAX_WALKED_PATTERNS = 10**6

# The whole orthant of p weights has at least 2^p regions on generic data.
MAX_ORTHANT_WEIGHTS = 24
MAX_BOX_WEIGHTS = 200
# A descent holds a derivative of each coefficient for each weight.
MAX_LOCAL_WEIGHTS = 5_000
# A Hessian is checked at each corner of the weights that neither only raise it nor only lower it.
MAX_INDEFINITE_WEIGHTS = 12
# Exported code holds each region's law as text.
MAX_EXPORTED_NUMBERS = 10**7
# A CVXPY problem is reduced in dense tables of exact numbers.
MAX_MODEL_VARIABLES = 5_000
# So is a lasso that has many minimisers.
MAX_TIED_COLUMNS = 5_000
# Least-squares change points: the segments that are compared exactly besides the best, and the stops that are stored.
MAX_TIED_SEGMENTS = 3 * 10**6
MAX_STORED_STOPS = 3 * 10**7
