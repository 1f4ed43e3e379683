"""Operating characteristics, calibration, sample size and predictive probability.

The decision boundary is found once; every probability is then a sum over outcomes.
"""
