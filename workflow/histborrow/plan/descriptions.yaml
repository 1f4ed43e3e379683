stage: x
