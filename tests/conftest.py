from pathtrace.arithmetic.compiling import Kernel

# The tests are of the compiled kernels, but for those in tests/arithmetic/test_compiling.py.
Kernel.patience = 0
