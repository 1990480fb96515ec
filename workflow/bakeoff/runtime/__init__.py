"""Everything between a design and the model server: budget, records, journal, clients."""
