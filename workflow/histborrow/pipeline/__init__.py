"""What the Snakemake workflow needs from the library: what to do, each job, and what is stale."""
