"""From a prior and the trial's data to results, written once for every endpoint and method."""
