# One trial with two plans: this one, and low-dose.yaml. Each has its own report and records.
# Run it with: snakemake --cores 8 --configfile config/high-dose.yaml
study:
  id: high-dose
  title: The high dose against placebo, in a trial of two doses
  invented: current
stage: final

endpoint: {name: ASAS20 response at week 6, type: binary, better: higher}
arms: {control: Placebo, treatment: High dose}
data:
  historical: data/spondylitis/historical.csv
  current:
    path: data/two-doses/current.csv
    where: {arm: [Placebo, High dose]}   # leaves the other dose out on purpose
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
    - {margin: 0, probability: 0.975}
  rationale: Two doses are compared with one control, so the threshold is 0.975 instead of 0.95.

primary: robust_map
scenarios:
  robust_map:
    method: map
    tau: {half_normal: 1}
    mean: {normal: [0, 2]}
    robust: {vague_weight: 0.2, prior: {beta: [1, 1]}}
