"""Keep the plan, the results and the PDF."""

from typing import TYPE_CHECKING

from histborrow.pipeline import jobs
from histborrow.records.archive import archive

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with jobs.logged(snakemake.log[0]):
    archive(*snakemake.params.places)
