# histborrow: from an analysis plan to a report.
#
# The plan is config/config.yaml, or the file given with --configfile. It is read whole from that
# one file, not through Snakemake's `config`, which would merge one plan into another.

import sys
from pathlib import Path

WORKFLOW = Path(workflow.basedir) / "workflow"
sys.path.insert(0, str(WORKFLOW))

from histborrow.pipeline import session, staleness

RUN = session.begin(
    WORKFLOW,
    workflow.config_settings.configfiles,
    overridden=bool(workflow.config_settings.config),
    executing=workflow.is_main_process and not workflow.output_settings.dryrun,
)
LOGS = RUN.work / "logs"


include: "workflow/rules/data.smk"
include: "workflow/rules/analysis.smk"
include: "workflow/rules/report.smk"


# The intermediates are listed too: Snakemake does not miss one that only a finished file needed.
rule all:
    default_target: True
    input:
        RUN.harmonized,
        RUN.fits,
        rules.collect_results.output,
        rules.write_tables.output,
        rules.draw_figures.output,
        rules.render_report.output,


onstart:
    staleness.clear_work(RUN)


onerror:
    session.failed(RUN)
