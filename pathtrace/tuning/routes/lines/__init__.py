"""Any loss along a flat line, exactly."""
