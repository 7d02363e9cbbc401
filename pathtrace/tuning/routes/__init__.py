"""The ways to a least mean loss. Each is a module, or a package that is entered by its `route.py`."""
