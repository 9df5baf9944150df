"""How programs are compiled, kept and spread over cores and devices. No statistics."""
