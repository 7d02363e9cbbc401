import gc

from pathtrace.arithmetic.compiling import Kernel

# The tests are of the compiled kernels, but for those in tests/arithmetic/test_compiling.py.
Kernel.patience = 0
# Searching the libraries' many lasting objects for garbage would take a good part of the run.
gc.set_threshold(100_000)
