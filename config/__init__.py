"""Loading settings and expert profiles."""
