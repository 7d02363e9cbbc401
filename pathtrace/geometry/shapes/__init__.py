"""Where the cells of a domain in two or more dimensions lie. There is one module for each kind of shape."""
