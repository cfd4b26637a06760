"""The built-in backends that have a Python API. Each is a plug-in, as docs/plug-ins.md describes them."""
