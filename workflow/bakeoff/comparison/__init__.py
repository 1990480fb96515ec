"""Outcomes from elsewhere, as one table: the logs of other harnesses, tables of users and results of studies."""
