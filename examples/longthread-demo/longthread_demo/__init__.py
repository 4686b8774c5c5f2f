"""One plug-in of each kind for Longthread. docs/plugins.md walks through them."""
