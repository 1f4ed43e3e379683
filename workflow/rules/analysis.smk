rule fit_scenario:
    input:
        RUN.harmonized,
    output:
        RUN.work / "fit-{fit}.json",
    log:
        LOGS / "fit-{fit}.log",
    params:
        scenario=lambda wildcards: RUN.analyses[wildcards.fit],
        plan_file=lambda wildcards: RUN.plan_file,
    script:
        "../scripts/fit_scenario.py"


rule collect_results:
    input:
        harmonized=RUN.harmonized,
        fits=RUN.fits,
    output:
        RUN.reports / "results.json",
    log:
        LOGS / "collect_results.log",
    params:
        plan=lambda wildcards: RUN.plan.model_dump_json(exclude_unset=True),
        provenance=lambda wildcards: RUN.provenance,
        digest=RUN.provenance["digest"],
    script:
        "../scripts/collect_results.py"
