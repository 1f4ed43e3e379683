# A continuous endpoint with a known SD, and a rule with two criteria.
# Run it with: snakemake --cores 8 --configfile config/crohn.yaml
study:
  id: crohn
  title: Secukinumab in Crohn's disease
  indication: Crohn's disease
  note: >-
    This is a re-analysis of published summary data, made to demonstrate the software. It is not
    the trial's own plan or report, and the trial's investigators and sponsor had no part in it.
stage: final

endpoint:
  name: Change in CDAI at week 6
  type: continuous
  better: lower
  sigma: 88
  unit: points
  definition: CDAI is the Crohn's Disease Activity Index.
arms: {control: Placebo, treatment: Secukinumab}

data:
  historical: data/crohn/historical.csv
  current: data/crohn/current.csv
evidence:
  citation: >-
    Placebo arms of earlier trials, as used by Hueber et al., Gut 2012;61:1693–1700, and
    distributed with the R package RBesT.
  trial_citation: Hueber et al., Gut 2012;61:1693–1700.

priors:
  control: {normal: [-50, 88]}
  treatment: {normal: [-50, 88]}
  rationale: Each is worth one patient.
decision:
  effect: difference
  success:
    - {name: better than placebo, margin: 0, probability: 0.95}
    - {name: clinically relevant, margin: -50, probability: 0.5}

primary: robust_map
scenarios:
  none: {method: none}
  tenth: {method: power, weight: 0.1}
  learned: {method: normalized_power, weight: {beta: [1, 1]}}
  commensurate: {method: commensurate, tau: {half_normal: 22}}
  map: {method: map, tau: {half_normal: 44}, mean: {normal: [0, 88]}}
  robust_map:
    method: map
    tau: {half_normal: 44}
    mean: {normal: [0, 88]}
    robust: {vague_weight: 0.2, prior: {normal: [-50, 88]}}
