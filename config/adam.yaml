# Patient-level data as a sponsor holds it: ADaM transport files and a registry's export, with
# missing outcomes and covariates. Every patient, study and drug here is invented.
study:
  id: adam
  title: Examplinib against standard care, with patient-level external controls
  invented: all
stage: final
endpoint:
  name: Objective response
  type: binary
  better: higher
  definition: A best overall response of complete or partial response.
arms: {control: Standard care, treatment: Examplinib}

data:
  historical:
    - path: data/adam/adrs.xpt
      join: data/adam/adsl.xpt
      where: {STUDYID: INV-102, PARAMCD: BOR, FASFL: Y, TRT01P: Standard care}
      columns: {subject: USUBJID, study: STUDYID, outcome: AVALC}
      values: &response
        outcome: {yes: [CR, PR], no: [SD, PD], missing: NE}
    - path: data/adam/registry.csv
      study: Registry
      columns: {subject: Patient, outcome: Responded, ecog: Performance status}
      values:
        outcome: {yes: Y, no: N}
  current:
    path: data/adam/adrs.xpt
    join: data/adam/adsl.xpt
    where: {STUDYID: INV-201, PARAMCD: BOR, FASFL: Y}
    columns: {subject: USUBJID, arm: TRT01P, outcome: AVALC}
    values: *response
missing:
  historical: failure
  current: failure
  rationale: A patient who cannot be assessed has not shown a response.
covariates:
  age: {type: continuous, label: Age, unit: years}
  sex: {type: categorical, label: Sex}
  ecog: {type: categorical, label: ECOG status}
  ldh: {type: continuous, label: LDH, unit: U/L}

priors:
  control: {beta: [1, 1]}
  treatment: {beta: [1, 1]}
decision:
  effect: difference
  success:
    - {margin: 0, probability: 0.975}
sampling: {seed: 1, draws: 4000}

primary: weighted
scenarios:
  weighted:
    method: map
    tau: {half_normal: 0.5}
    mean: {normal: [0, 2]}
    robust: {vague_weight: 0.2, prior: {beta: [1, 1]}}
    adjust: {by: weighting}
    rationale: The external patients are older and sicker than the trial's.
  unadjusted:
    method: map
    tau: {half_normal: 0.5}
    mean: {normal: [0, 2]}
    robust: {vague_weight: 0.2, prior: {beta: [1, 1]}}
    rationale: Shows what the weighting changes.
  regression:
    method: power
    weight: 0.25
    adjust:
      by: regression
      coefficients: {normal: [0, 1]}
      history_informs: level_and_coefficients
    rationale: Adjusts by modelling the outcome, where weighting models who is in the trial.
