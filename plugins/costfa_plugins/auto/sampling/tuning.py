"""The constants of ``frugal``'s sampling."""

PILOT_SHARE = 0.3  # of the budget: more chooses the core better, and leaves less for hard cases
CORE_SHARE = 0.2  # the most of the budget for the core: more finds more hard cases, and buys fewer
CORE_PRICE = 0.3  # the most of a case's full price that the core may cost: more serves fewer cases
CORE_GAIN = 0.8  # of the best gain at that price: more makes the core larger
HOLD_OUT_SHARE = 0.4  # the most of the budget that certifies: more is taken from fitting
FEWEST_CASES, FEWEST_A_CLASS = 20, 3  # complete cases: with fewer, expensive features are left out
LEAST_CHANCE = 0.08  # added to a case's error: lower draws fewer easy cases, with larger weights
USUAL_ERROR_COST = 10  # in full prices, where the goal gives none: more buys more training data
