"""Hosts compilers that have a Python API. Generation, verdicts and shrinking stay in TypeScript."""
