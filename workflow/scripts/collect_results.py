"""Gather the scenarios into results.json."""

from typing import TYPE_CHECKING

from histborrow.pipeline import jobs

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with jobs.logged(snakemake.log[0]):
    jobs.collect_results(
        snakemake.params.plan,
        snakemake.params.provenance,
        snakemake.params.dry_run,
        snakemake.input.harmonized,
        snakemake.input.fits,
        snakemake.output[0],
    )
