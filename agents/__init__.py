"""Each role's prompt, schema and parser."""
