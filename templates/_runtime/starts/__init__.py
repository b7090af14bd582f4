"""Where a fit sets out from."""
