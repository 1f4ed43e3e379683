"""Priors, likelihoods and posteriors of one parameter, always held on its link scale."""
