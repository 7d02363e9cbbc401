"""The engine for programs with weights in the Hessian."""
