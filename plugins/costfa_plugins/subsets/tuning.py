"""The constants of the search. A name with Z is a number of standard errors."""

# Cross-validation
MOST_SCORED = 20_000  # cases that score a set: more sharpen the search, and slow it
CASES_FOR_TWO_FOLDS = 8000  # below it, a third fold is worth its time
FEW_CASES = 1500  # below it, a quicker learner that passes every trial serves sets of any size
SLIGHT_GAIN = 0.04  # the share of the Brier score that is given up for a quicker learner
MANY_DUPLICATES = 20  # equal rows are pooled from here: fewer would leak a case's own label

# Forward selection and recursive elimination
PRICE_EXPONENTS = (1, 0.4)  # a chain for each: a lower one lets expensive features in early
BATCH_SHARE = 0.2  # a step adds this share of what is had: more saves models, and buys coarsely
TRIES = 3  # steps that fail before a chain ends: more find late gains, and take longer
STEPS_TRIED_TWICE = 5  # first steps that take the better of two offers: each costs a model
EARLY_STEPS = 8  # how far a chain from elimination is followed: further costs models
TRIAL_SIZES = (2, 4, 7, 14)  # sets that try the quicker learner: each costs two models
STEPS_WITH_TRIPLES = (0, 3)  # where triples are screened, which takes cubic time
Z_TO_ADD = 1.0  # for a step: more keeps out noise, and misses weak features
Z_UNSCREENED = 2.5  # the same, for a feature that no test has told from noise
Z_INTERACTION = 1.5  # the screened gain at which interacting features count as informative
LEAST_SYNERGY = 1.5  # joint gain over separate gains: less offers more features as one step
FIRST_LEVEL, STEP_LEVEL, LATER_LEVEL = 0.01, 0.004, 0.05  # p-values: higher let more noise in
COLLINEAR, TAIL_COLLINEAR = 0.75, 0.5  # the R^2 that marks a copy: higher buys more copies
MOST_JOINTLY_TESTED = 300  # features in one score test, which takes cubic time
STRONG, STRONG_BY_CHANCE = 4, 0.125  # a chi-square, and a safe share of noise that passes it
TAIL_SHARE = 1 / 3  # the least of the rest that a last stage adds: less makes more stages
ELIMINATION_CELLS, ELIMINATION_A_CLASS = 12_000, 60  # cases that rank: more are surer and slower
ELIMINATION_KEPT = 0.6  # the share kept at each refit: more ranks better, with more refits

# Screening
MOST_SCREENED = 4000  # cases: more are surer, and slower
SETTLED = 0.002  # cases with less chance of an error are skipped: more saves time, and misses some
FEWEST_BINS, MOST_BINS, BIN_ROOT = 3, 16, 1.5  # bins = sqrt(errors) / BIN_ROOT: more are noisier
TEST_BINS = (2, 5)  # bins of the chi-square tests: few find trends, and many find bumps
MOST_CATEGORIES, FEW_CATEGORIES = 32, 4  # kept apart, alone and in interactions: more are noisier
PRIOR_CASES, LEAST_COUNT = 2.0, 0.3  # shrink a bin's correction: more is steadier and more biased
RIDGE = 0.05  # of the regressions: more is steadier under collinearity, and less exact
OBSERVED_VARIANCE = 0.25  # its share beside the model's: more guards against a few rare cases
LEAST_SIDE = 0.1  # a split with fewer cases on a side is too noisy for an interaction
MOST_DIRECTIONS, MOST_INTERACTIONS = 4, 6  # of the errors, and those offered: more are slower
INTERACTION_LEVEL = 0.05  # the chance of a false one among all: higher finds weaker ones
MOST_PRODUCTS = 2e10  # triples are skipped past this much arithmetic
