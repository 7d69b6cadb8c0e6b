"""Gets alerts to other systems, through outages and restarts.

The dispatcher puts each alert in every sink's outbox, which the spool keeps on disk. Each sink has
a delivery thread that empties its outbox.
"""
