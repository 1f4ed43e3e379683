"""Fit one scenario."""

from typing import TYPE_CHECKING

from histborrow.pipeline import jobs

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with jobs.logged(snakemake.log[0]):
    jobs.fit_scenario(
        snakemake.params.scenario[0],
        snakemake.params.scenario[1],
        snakemake.params.plan_file,
        snakemake.input[0],
        snakemake.output[0],
    )
