"""Longthread beside nanobot and a floor, as whole processes on loopback. See `__main__`."""
