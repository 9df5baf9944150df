"""Response surfaces and polynomial chaos, full and sparse."""
