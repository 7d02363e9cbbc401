"""What a geometry asks about the solution on its cells. There is one module for each form."""
