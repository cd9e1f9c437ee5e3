"""The constants of ``frugal``'s sampling."""

ROUND_SHARE = 0.2  # of the budget, for each of three rounds: more leaves less for the last
CORE_PRICE = 0.3  # the most of a case's full price that the core may cost: more serves fewer cases
CORE_GAIN = 0.8  # of the best gain at that price: more makes the core larger
WEAK_SCORE = 0.7  # of the first Brier score: a set that leaves more cannot tell the hard cases
JOINT_LEVEL = 0.3  # the p-value under which such a set has missed something: higher keeps more
FEWEST_TO_SHOW = 8  # cases with an unusual value, to judge a feature: more keep more rare flags
HOLD_OUT_SHARE = 0.4  # the most of the budget that certifies: more is taken from fitting
FEWEST_CASES, FEWEST_A_CLASS = 20, 3  # complete cases: with fewer, expensive features are left out
LEAST_CHANCE = 0.15  # added to a case's error: lower draws fewer easy cases, with larger weights
