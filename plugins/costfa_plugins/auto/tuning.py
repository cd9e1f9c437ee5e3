"""The engine's constants. A name with Z is a number of standard errors."""

import attrs

from costfa_plugins._tuning import Tuning


@attrs.frozen
class StoppingTuning(Tuning):
    """The constants that solving for a goal depends on."""

    observed_share: float = 0.25
    """The observed loss's share beside the expected loss: more is less biased and noisier."""
    zones: int = 1
    """The most edges that one label's cases are split among. Models saved by 0.2 have three."""
    loss_a_zone: float = 25.0
    """The expected errors that a zone must hold: fewer allow more zones, with noisier edges."""
    cases_for_own_cutoff: int = 200
    """Labels given to fewer cases share a cut-off, which is steadier and less exact."""
    flat_ratio: float = 0.9
    cases_for_flat: int = 30
    """So many losses whose outer deciles have this ratio get no cut-off, as it would be noise."""
    flat_stakes_ratio: float = 0.9
    """The same ratio, which what is at stake for those cases must have too."""
    z_for_a_stage: float = 1.0
    z_for_a_zone: float = 2.0
    """The evidence needed to leave the usual edge: more keeps out noise, and misses gains."""
    has_floors: bool = True
    """Whether a plan must clearly beat the simple policies, and cost no more than everything."""
    most_below_full_price: float = 1e4
    most_above_full_price: float = 1e3
    """The range of error costs, in full prices: a wider one is searched more coarsely."""
    n_points: int = 32
    n_budget_points: int = 24
    n_fine_points: int = 12
    loss_tolerance: float = 0.01
    """As in :class:`costfa.plugin.PolicyFamily`."""
    bisections: int = 12
    """Steps in raising cut-offs to a budget: more spend it more exactly, and take longer."""
    clearance: float = 1e-3
    """Added to a raised cut-off, since the stored probabilities are rounded: more spends less."""


MOST_IN_SAMPLE = 2000  # cases stored to check a budget: more are surer, and enlarge the file

# Spare cases, for a rare class
TOP_SHARE_KEPT = 0.03  # common cases this high at some stage are all stored: more enlarge the file
QUANTILES = 30  # at which the folds' risks are matched to the final model's: more follow noise
CASES_OVER_LAST_QUANTILE = 10  # fewer match higher risks, with more noise

# The graph
MOST_EDGES = 6  # from one stage: more give choice, and slow backward induction. It is saved
MOST_SINGLE_STEPS = 30  # along a given order: later stages add batches, to save models
LEAST_SAVED = 0.2  # of a reference's price, by a stage: less keeps slow models that save little

# Branches and forks
DEEPEST = 6  # later stages hold too little money to branch
DEEPEST_FORK = 2  # a later fork saves too little to repay a chain of models for each side
MOST_BRANCHES = 8  # for the cases of some labels: each costs a model
PRUNING_POINTS = 12  # error costs that send cases through: more are slower
IMBALANCE = 2  # past this ratio of classes, stages that serve the rare ones are kept too
CASES_TO_BRANCH, CASES_A_SIDE = 400, 20  # fewer would follow noise
FORK_BINS, FORK_CATEGORIES = 16, 256  # more place a cut better, and overfit
Z_FOR_A_LABEL, Z_FOR_A_SIDE = 2.0, 3.0  # to leave the usual feature: less follows noise
LEAST_FORK_GAIN = 1.0  # over the usual feature's gain: each side costs a chain of models
CHEAP_FORK = 6  # that is divided by up to this, where the value is cheaper than what it chooses

# Off the plan
BACKUPS = 2  # main items that get a plan without them: each costs a chain of models
BACKUP_GROWTH = 1.5  # of a backup's stage over the one before: less costs more models
SUBSTITUTES = 2  # steps of a backup that are searched for: each costs a model or more
COPIES_TO_JUDGE = 200  # at least, for a set's share of the correction: fewer follow noise
MASKED_RIDGE = 10  # on the linear term: higher is steadier, and uses the values less
MASKED_ROWS, MOST_COPIES = 12_000, 8  # masked cases in all, and of each: more are slower
MASKED_HOLD_OUT = 0.2  # of the cases, to stop the boosting: more stop it better, and teach less
OUTAGE_SHARE = 0.3  # of the masked cases: more serve outages, and less the values on file
MASKED_ROUNDS, PATIENCE = 60, 5  # in all, and without a gain: more fit closer, and slowly
MASKED_SETTINGS = {
    "eta": 0.3,
    "max_depth": 4,
    "reg_lambda": 30,
    "max_bin": 32,
    "colsample_bynode": 0.5,
}
