"""The tuning constants of the learner ``auto``. A saved model depends on none of them."""

# Stacking
FEW_CASES = 1500  # below it both regressions are tried, and the search trusts smooth tests first
MANY_CASES = 5000  # from here on, two classes try one regression: a slight loss for half the time
FEW_COLUMNS = 8  # that one is the kernel regression up to this width, and the logistic above it
TWO_FOLDS_FROM = 8000  # cases; two folds are quicker than three, but train on less
MANY_CLASSES, CASES_A_CLASS = 10, 15  # past the one, trees need the other: fewer give them noise
SLIGHT_GAIN = 0.01  # of the log-loss: a kernel that removes less is left out of the search
SHARE_PENALTY = 4.0  # pulls the shares towards equal: steadier on few cases, but less fitted
SLIGHT_SHARE = 0.1  # of the largest: a member under it is left out, as noise and wasted time
GRADIENT_TOLERANCE = 0.5  # on total log-loss, here and in the logistic fit; lower takes longer

# Boosting
MAX_ROUNDS = 160  # more fit a noise-free table better, and take longer
MIN_ROUND_GAIN = 4e-4  # the share of the loss that a round must remove; lower boosts for longer
LOSS_FLOOR = 0.1  # of the prior's loss, added to that loss: higher stops sooner on easy tables
BINARY_STEP, MULTICLASS_STEP = 0.3, 0.5  # larger is quicker and coarser; XGBoost halves the second
BINARY_LAMBDA = 4  # the L2 penalty on a leaf, from FEW_CASES on: higher is smoother and slower
SHALLOW, DEPTHS = 3, (5, 8)  # below FEW_CASES, and tried above: deeper finds detail, and noise
GAIN_FOR_DEPTH, Z_FOR_DEPTH = 0.03, 2  # what the slower must take off the loss: a share, and errors
COLUMN_SHARE = 0.6  # drawn at each node; lower decorrelates the trees, but can miss an interaction
SAMPLE_COLUMNS_FROM = 5  # features; with fewer, every node sees them all
MIN_CHILD_WEIGHT = 0.1  # lower lets a rare class have its own leaf, and lets noise have one too
MAX_LEAF_STEP = 3  # caps a leaf's log-odds, which a rare class's small Hessian would inflate
FOLD_BINS, FINAL_BINS = 96, 1024  # more place a sharp threshold better, and take longer
FEW_CLASSES = 4  # with more, the folds get a third of the bins, since each class has its trees
MANY_COLUMNS = 12  # from here two classes take WIDE_SLOWER times the rounds, on fewer columns
WIDE_SLOWER, WIDE_COLUMN_SHARE = 3, 0.4  # which averages over more weak features, and is slower
BEST_FIRST = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 12}  # for those; slower
FINAL_ROUNDS = 1.6  # times the folds' rounds, for many cases of two classes: more fit closer
FEW_TREES = 150  # up to here the final fit takes twice the rounds at half the step: less variance
RANKING_ROUNDS = 15  # for split_gains; more rank weak features better, and take longer
# Its gamma is about what a split on noise gains. Without one, noise ranks by its number of values.
RANKING_SETTINGS = {"gamma": 4, "eta": 0.35, "max_bin": 64, "max_depth": 5}

# Kernel regression. More centres fit finer detail, in time that grows with their square.
RIDGES = (1.0, 0.2, 0.04, 0.008, 0.0016)  # higher is smoother; the best is taken
LEAST_EIGENVALUE = 1e-4  # every ridge all but removes smaller ones; higher is quicker and smoother
CENTRES, CENTRES_PER_CLASS, MAX_CENTRES = 400, 30, 1000  # the larger of the first two, capped
CENTRES_PER_COLUMN = 60  # a cap, since few dimensions need few centres
CASES_PER_CENTRE, MINORITY_CASES_PER_CENTRE = 6, 2  # caps, since few cases support little detail
MIN_CLUSTER = 3  # centres are saved with the model; higher hides single cases better
BLOCK_CASES = 20_000  # whose kernel features are in memory at once; more is quicker

# The arcsinh transform
QUANTILES = 200  # on which a column's transform is chosen; more see further into the tails
MIN_LIKELIHOOD_GAIN = 0.02  # in nats a value; lower also bends columns that are nearly normal
