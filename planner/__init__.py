"""Pure decisions and, apart from them, the host probes."""
