"""The test report behind "make report"."""
