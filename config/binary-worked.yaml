# A history in plain conflict with the trial: 60 of 100 responded then, and 15 of 50 now.
# Run it with: snakemake --cores 8 --configfile config/binary-worked.yaml
study:
  id: binary-worked
  title: Binary worked example
  invented: all
stage: final

endpoint: {name: Response, type: binary, better: higher}
arms: {control: Control, treatment: Active}
data:
  historical: data/binary-worked/historical.csv
  current: data/binary-worked/current.csv

priors:
  control: {beta: [1, 1]}
  treatment: {beta: [1, 1]}
decision:
  effect: difference
  success:
    - {margin: 0.1, probability: 0.9}
queries:
  - {of: control, above: 0.4}

primary: half
scenarios:
  none: {method: none}
  quarter: {method: power, weight: 0.25}
  half: {method: power, weight: 0.5}
  pooled: {method: power, weight: 1}
  learned: {method: normalized_power, weight: {beta: [1, 1]}}
  commensurate: {method: commensurate, tau: {half_normal: 0.5}}
  fixed_tau: {method: commensurate, tau: 0.25}
  robust: {method: power, weight: 1, robust: {vague_weight: 0.2, prior: {beta: [1, 1]}}}
