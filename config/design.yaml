# The report that goes with a protocol: operating characteristics, calibration and sample size.
# Run it with: snakemake --cores 8 --configfile config/design.yaml
study:
  id: design
  title: Design of a new trial in ankylosing spondylitis
  note: >-
    The trial is invented, to demonstrate the software. The historical placebo arms are published.
stage: design

endpoint: {name: ASAS20 response at week 6, type: binary, better: higher}
arms: {control: Placebo, treatment: Active}
data:
  historical: data/spondylitis/historical.csv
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
  no_go:
    - {margin: 0.2, probability: 0.8}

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
  control: [0.15, 0.25, 0.35]   # true values, crossed with the effects
  effect: [0, 0.3]
  control_range: [0.1, 0.35]    # the drift over which the type I error is judged
  alpha: 0.1                    # its cap
  calibrate: true
  looks:
    - {n: {control: 10, treatment: 20}, futility: 0.1, efficacy: 0.995}
  priors:
    hopeful: {control: {beta: [11, 32]}, effect: {normal: [0.3, 0.1]}}
    sceptical: {control: {beta: [11, 32]}, effect: {normal: [0, 0.1]}}
  redraw_history: {value: 0.25}
  sample_size:
    allocation: {control: 1, treatment: 2}
    control: 0.25
    effect: 0.3
    power: 0.8
    width: 0.4
  simulation: {seed: 1, histories: 100}
