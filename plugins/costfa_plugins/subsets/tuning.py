"""The constants of the search. A name with Z is a number of standard errors."""

USUAL_ERROR_COST = 10  # in full prices, for `tree` and `frugal` if none is given: more buys more

# Cross-validation
MOST_SCORED = 20_000  # cases that score a set: more sharpen the search, and slow it
FEWEST_SPARE = 2000  # cases spared from fitting: fewer cannot place a threshold for a rare class
TRIAL_SIZE = 14  # best features that the learner is tuned on: more take longer
SLIGHT_GAIN = 0.04  # the share of the Brier score that is given up for a quicker learner
MANY_DUPLICATES = 20  # equal rows are pooled from here: fewer would leak a case's own label

# Forward selection and recursive elimination
PRICE_EXPONENT = 0.7  # lower lets expensive features in earlier
BATCH_SHARE = 0.25  # a step adds this share of what is had: more saves models, and buys coarsely
TAIL_SHARE = 0.6  # the same, for the last weak features
TRIES = 2  # offers of each kind that fail before a chain ends: more find late gains, slowly
STEPS_TRIED_TWICE = 5  # first steps that take the better of two offers: each costs a model
Z_TO_ADD = 1.0  # for a step: more keeps out noise, and misses weak features
Z_UNSCREENED = 2.5  # the same, for features that no test has told from noise
LEAST_SYNERGY = 1.5  # joint gain over separate gains: less offers more pairs as one step
LEVEL = 0.01  # of the tests against noise: higher lets more noise in
COLLINEAR = 0.75  # the R^2 that marks a copy: higher buys more copies
MOST_JOINTLY_TESTED = 300  # features in one score test, which takes cubic time
ELIMINATION_KEPT = 0.6  # the share kept at each refit: more ranks better, with more refits
OPTIMISM = 1.2  # scales the loss that luck hides in a chosen set: more buys larger sets

# Screening
MOST_SCREENED = 4000  # cases: more are surer, and slower
SETTLED = 0.002  # cases with less chance of an error are skipped: more saves time, and misses some
FEWEST_BINS, MOST_BINS = 3, 16  # bins go by the square root of the errors: more are noisier
TEST_BINS = (2, 5)  # bins of the chi-square tests: few find trends, and many find bumps
MOST_CATEGORIES, FEW_CATEGORIES = 32, 4  # kept apart, alone and in interactions: more are noisier
PRIOR_CASES, LEAST_COUNT = 2.0, 0.3  # shrink a bin's correction: more is steadier and more biased
RIDGE = 0.05  # of the regressions: more is steadier under collinearity, and less exact
OBSERVED_VARIANCE = 0.25  # its share beside the model's: more guards against a few rare cases
LEAST_SIDE = 0.1  # a split with fewer cases on a side is too noisy for an interaction
MOST_INTERACTIONS = 4  # pairs offered, and directions of the errors searched: more are slower
