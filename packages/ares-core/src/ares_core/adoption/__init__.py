"""Taking over a study that agent-research wrote.

There the files held the state, and the ledger was an audit trail. Here the ledger is the state, and
projections pass over the old lines. So one commit restates every record as events, each under the
time and actor that it first had. A subject that gains records adds its step to `restating.py`.
"""
