"""The engine's constants. A saved model depends on none of them."""

QUANTILES, SUPERVISED_CUTS = 16, 16  # of a number: more find sharper limits, and take longer
SUPERVISED_LEAVES = 64  # of the tree that proposes those cuts
MOST_CATEGORIES = 32  # told apart: the rarer ones go one way together
MOST_SEARCHED = 6000  # cases: more find surer splits, and take longer
WIDTHS = (5, 3, 2)  # splits tried at the first depths, and then one: more look further, slowly
PRICE_EXPONENTS = (1.0, 0.0, 0.5)  # a split is proposed for each: lower ones let expensive items in
PAIR_DEPTHS, MOST_PAIRED = 2, 30  # where, and for how many features, pairs of splits are scored
MOST_DEPTH = 10  # a deeper rule is hard to follow on paper
LEAST_LEAF = 3  # cases: fewer follow noise
PRIOR_CASES = 1.0  # shrink a node's shares towards its parent's: more is steadier and more biased
LEAF_PENALTY = 0.5  # mean errors added for each leaf, as in pessimistic pruning: more prunes harder
LEAST_STAKE = 0.1  # of the first loss over max_leaves: a node with less to lose is not split
N_FOLDS = 3  # more estimate better, and each takes a search
USUAL_ERROR_COST = 10  # in full prices, where the goal gives none: more buys more
SIZE_TOLERANCE = 0.01  # of the total cost, given up for the larger tree: more prunes less
