"""The engine's constants. A saved model depends on none of them."""

EXAMPLES = 12_000  # that are searched: more find surer splits, and take longer
MOST_MIXTURES = 15  # of one case: the same trade-off, for few cases
NEIGHBOURS = 50  # that a case is mixed with: more give new cases, which are less like real ones
MIXED_SHARE = 0.5  # of a mixture's values, taken from one of those: the same trade-off
LABEL_SHARE = 0.25  # of a real case's target: more corrects the teacher, and follows more noise
QUANTILES, SUPERVISED_CUTS = 16, 16  # of a number: more find sharper limits, and take longer
SUPERVISED_LEAVES = 64  # of the tree that proposes those cuts
MOST_CATEGORIES = 32  # told apart: the rarer ones go one way together
WIDTHS = (4, 2)  # splits tried at the first depths, and then one: more look further, slowly
PRICE_EXPONENTS = (1.0, 0.0, 0.5)  # a split is proposed for each: lower ones let expensive items in
PAIR_DEPTHS, MOST_PAIRED = 1, 30  # where, and for how many features, pairs of splits are scored
MOST_DEPTH = 10  # a deeper rule is hard to follow on paper
LEAST_LEAF = 10  # real cases: fewer find rarer kinds of case, and are too few to check a rule on
PRIOR_CASES = 1.0  # shrink a node's shares towards its parent's: more is steadier and more biased
LEAF_PENALTY = 0.25  # errors added for each leaf, as in pessimistic pruning: more prunes harder
LEAST_STAKE = 0.01  # of the first loss: a node with less to gain is not split
N_FOLDS = 3  # more estimate better, and each takes a search
