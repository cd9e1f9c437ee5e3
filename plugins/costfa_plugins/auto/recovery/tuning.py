"""The constants of the choice between the engines."""

FEWEST_CASES = 30  # with fewer, the network would learn only noise
FEWEST_TO_REPLACE = 100  # held-out cases: with fewer, the engines cannot be told apart
Z_TO_REPLACE = 1.5  # standard errors of the adaptive engine's lead: fewer follow noise
LEAST_USE = 0.25  # of its price, what a value on file is worth: more leaves the plan sooner
