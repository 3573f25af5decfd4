"""Types and reducers. No I/O."""
