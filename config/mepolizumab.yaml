# Paediatric extrapolation: the adults' treatment effect informs the adolescents'.
# Run it with: snakemake --cores 8 --configfile config/mepolizumab.yaml
study:
  id: mepolizumab
  title: Mepolizumab in adolescents with severe asthma
  indication: Severe asthma
  note: >-
    This is a re-analysis of published summary data, made to demonstrate the software. It is not
    the trial's own plan or report, and the trial's investigators and sponsor had no part in it.
stage: final

# With `scale: log`, estimates and priors are logarithms. Margins and results are ratios.
endpoint: {name: Exacerbation rate ratio against placebo, type: contrast, scale: log, better: lower}

data:
  historical: data/mepolizumab/historical.csv
  current: data/mepolizumab/current.csv
evidence:
  citation: The trial's adults, as given by Best et al., Pharm Stat 2021;20:551–562.
  trial_citation: The same trial's adolescents, from the same paper.

priors:
  effect: {normal: [0, 3.5214]}
decision:
  success:
    - {margin: 1, probability: 0.975}

primary: robust
scenarios:
  robust:
    label: Robust adult prior
    method: mixture
    components: [{weight: 1, normal: [-0.694, 0.13038]}]
    robust: {vague_weight: 0.5, prior: {normal: [0, 3.5214]}}
  half: {method: power, weight: 0.5}
  commensurate: {method: commensurate, tau: {half_normal: 0.5}}

design:
  se: 0.703             # of the log ratio
  effect: [1, 0.75, 0.5]
