rule ingest_data:
    input:
        # The output's name holds the files' hashes, so their modification times do not matter.
        lambda wildcards: [ancient(path) for path in RUN.data_sha256],
    output:
        RUN.harmonized,
    log:
        LOGS / "ingest_data.log",
    threads: 1
    resources:
        mem_mb=lambda wildcards, input: 1000 + int(20 * input.size_mb),
        runtime=30,
    params:
        ingestion=lambda wildcards: RUN.ingestion,
        hashes=lambda wildcards: RUN.data_sha256,
    message:
        "Reading the data"
    script:
        "../scripts/ingest_data.py"
