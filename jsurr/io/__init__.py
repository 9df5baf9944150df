"""Tables and model archives."""
