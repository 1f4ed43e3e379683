# The first look at the trial of config/design.yaml.
# Run it with: snakemake --cores 8 --configfile config/interim.yaml
study:
  id: interim
  title: Interim look at a new trial in ankylosing spondylitis
  invented: current
stage: interim

endpoint: {name: ASAS20 response at week 6, type: binary, better: higher}
arms: {control: Placebo, treatment: Active}
data:
  historical: data/spondylitis/historical.csv
  current: data/interim/current.csv
evidence:
  citation: >-
    Placebo arms of earlier trials, as used by Baeten et al., Lancet 2013;382:1705–1713, and
    distributed with the R package RBesT.

priors:
  control: {beta: [1, 1]}
  treatment: {beta: [1, 1]}
decision:
  effect: difference
  success:
    - {margin: 0, probability: 0.95}

primary: robust_map
scenarios:
  tenth: {method: power, weight: 0.1}
  robust_map:
    method: map
    tau: {half_normal: 1}
    mean: {normal: [0, 2]}
    robust: {vague_weight: 0.2, prior: {beta: [1, 1]}}

design:
  n: {control: 20, treatment: 40}
  looks:
    - {n: {control: 10, treatment: 20}, futility: 0.1, efficacy: 0.995}
