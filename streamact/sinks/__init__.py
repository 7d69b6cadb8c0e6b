"""Gets alerts to other systems, through outages and restarts.

dispatcher -> for each sink: outbox (kept in the spool) -> courier (a thread) -> sink
"""
