"""Outcomes from elsewhere, as one table: other harnesses' logs, users' tables and the results of studies.

`sources` finds what the user's paths hold, `from_logs` and `from_tables` make a `Part` of each file, and `outcomes`
joins the parts. `money`, `waves` and `gate` work on that table. The name `bakeoff.compare` is the public function's.
"""
