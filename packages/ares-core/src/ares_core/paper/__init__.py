"""Papers whose numbers, tables and figures come from the ledger.

A scanner (`markdown`, `latex`) says what each character of a manuscript is. `check` applies one set
of rules to either, and `evidence` records what it found. All of it is pure, so anyone who has the
ledger and the manuscript can recompute a paper.
"""
