"""The problems, their input checks and their Gram forms."""
