"""The ledger: hash-chained lines, and the state that is folded from them."""
