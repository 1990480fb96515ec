# Each stage keeps its own work, so one that was killed can simply run again.
rerun-incomplete: true
