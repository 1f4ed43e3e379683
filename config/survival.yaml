# Time to an event. Every key is explained in docs/survival.md.
# Run it with: snakemake --cores 8 --configfile config/survival.yaml
study:
  id: survival
  title: Progression-free survival in a simulated oncology trial
  invented: all
  note: >-
    The studies and their patients were simulated to demonstrate the software, from control hazards
    of 0.09, 0.07 and 0.045 a month, which differ by up to 10% between studies, and a true hazard
    ratio of 0.68.
stage: final

endpoint:
  name: Progression-free survival
  type: survival
  event_is: harmful
  time_unit: months
  cutpoints: [6, 12]
  landmarks: [12, 6]
  restricted_to: 24
arms: {control: Standard, treatment: Experimental}

data:
  historical:
    - {path: data/survival/historical.csv, time_unit: days}  # patient rows
    - data/survival/published.csv                            # totals by period, as from a paper
  current: data/survival/current.csv

priors:
  control: {gamma: [0.1, 1]}
  effect: {normal: [0, 2]}
  rationale: Each hazard's prior is worth a tenth of an event in one patient-month.
decision:
  effect: hazard_ratio
  success:
    - {margin: 1, probability: 0.975}

primary: robust_map
scenarios:
  half: {method: power, weight: 0.5}
  learned: {method: normalized_power, weight: {beta: [1, 1]}}
  commensurate: {method: commensurate, tau: {half_normal: 0.25}}
  robust_map:
    method: map
    tau: {half_normal: 0.25}
    robust: {vague_weight: 0.2, prior: {normal: [0, 1]}}

design:
  n: {control: 60, treatment: 120}
  hazards: [0.09, 0.07, 0.045]  # of the controls, a month
  accrual: 18
  dropout: 0.005
  events: 120
  control: [0.7, 1, 1.4]        # true multiples of those hazards
  effect: [1, 0.65]
  simulation: {seed: 1, trials: 4000}
