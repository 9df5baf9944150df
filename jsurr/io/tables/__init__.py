"""Tables of runs: from a file to rows, from rows to columns, and from columns to their roles."""
