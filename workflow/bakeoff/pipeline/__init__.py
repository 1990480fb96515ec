"""What the Snakemake rules call: the stages, and the glue around a whole run."""
