"""Any linear program as red and blue points."""
