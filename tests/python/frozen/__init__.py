"""The graphs and streams of tests/stored/graphs, written in Python.

Each module has a function `graphs`, from the corpus's folder to graphs by name. A graph may
come in a pair with options for `open`.
"""
