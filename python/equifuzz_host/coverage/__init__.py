"""Finds the code that each job reaches. It loads before the compiler, so it imports only the standard library."""
