"""The part of ares that runs on the executor's machine.

It needs only the standard library of Python 3.8, and imports its siblings relatively, so the folder
works by itself on a machine where ares is not installed. Its functions take and return JSON values.
"""
