"""Tables, problem files and the archive format."""
