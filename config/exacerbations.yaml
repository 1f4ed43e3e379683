# Overdispersed counts: summaries with stated dispersions, and the trial's patient rows.
# Run it with: snakemake --cores 8 --configfile config/exacerbations.yaml
study:
  id: exacerbations
  title: Exacerbation rates in a small trial
  invented: all
stage: final

endpoint:
  name: Exacerbations
  type: count
  better: lower
  distribution: negative_binomial
  time_unit: years
arms: {control: Placebo, treatment: Active}

data:
  historical: data/exacerbations/historical.csv
  current:
    path: data/exacerbations/current.csv
    columns: {exposure: days}
    time_unit: days

priors:
  control: {gamma: [1, 0.5]}
  treatment: {gamma: [1, 0.5]}
decision:
  effect: ratio
  success:
    - {margin: 1, probability: 0.975}

primary: robust_map
scenarios:
  fifth: {method: power, weight: 0.2}
  learned: {method: normalized_power, weight: {beta: [1, 1]}}
  robust_map:
    method: map
    tau: {half_normal: 0.25}
    mean: {normal: [0, 2]}
    robust: {vague_weight: 0.2, prior: {gamma: [1, 0.5]}}

design:
  n: {control: 30, treatment: 60}
  exposure: 0.9         # years, for each patient
  dispersion: 0.6
  control: [1.4, 1.8, 2.2]
  effect: [1, 0.55]
