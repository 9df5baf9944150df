"""What runs show before any model is fitted: how columns depend on each other, and odd values."""
