"""The engine's constants."""

import attrs

from costfa_plugins._tuning import Tuning


@attrs.frozen
class AdaptiveTuning(Tuning):
    """The constants that deciding, a new goal and new prices depend on."""

    batch_share: float = 0.2
    """An order adds this share of what was bought: more saves rounds, and overbuys."""
    counts_on_file: bool = True
    """Whether values on file count as bought in that, so that only what is in hand matters."""
    batch_floor: float = 0.15
    """Of the best offer's value for money: less fills an order with weaker offers."""
    least_price: float = 1e-6
    """Of the most expensive offer, so that a free one has a finite value for money."""
    price_exponents: tuple[float, ...] = (1.0, 0.6)
    """A strategy for each: a lower one lets expensive offers in early."""
    batches: tuple[int, ...] = (1, 2, 4, 8, 16)
    """Offers in one order, under ``max_rounds``: each is one more strategy."""
    checked_bills: int = 12
    """Paths that the cost model prices, to test the planned prices: more are slower."""
    trial_on_file: float = 0.3
    """The share of the values on file, where the stopping off the plan is tuned."""
    observed_share: float = 0.4
    """The observed loss's share beside the expected loss: more is less biased and noisier."""
    loss_exponents: tuple[float, ...] = (0.0, 0.5)
    """A stopping index for each: a higher one looks further ahead."""
    threshold_ratio: float = 2.0**-0.25
    n_thresholds: int = 160
    """The thresholds that are tried: a finer series takes longer."""
    most_doubt: float = 8.0
    """How far a threshold may be from 1 / error cost: more fits closer, and overfits."""
    most_below_full_price: float = 1e4
    most_above_full_price: float = 1e3
    """The range of error costs, in full prices: a wider one is searched more coarsely."""
    budget_z: float = 1.0
    """Standard errors kept between a mean price and the budget: more spends less."""
    n_points: int = 32
    n_budget_points: int = 24
    n_fine_points: int = 12
    loss_tolerance: float = 0.01
    """As in :class:`costfa.plugin.PolicyFamily`."""


# The rest are read only in training.

# Cases and features
HELD_OUT_SHARE, MOST_HELD_OUT = 0.2, 2000  # more sharpen the estimates, and are taken from fitting
MOST_FITTED = 20_000  # more would each be seen too seldom to matter
MOST_FEATURES = 96  # more serve wide tables better, and slow every step
MOST_CATEGORIES = 48  # of one feature: more tell rare ones apart, and widen the input
MOST_BINS = 8  # quantile bins of a number: more follow its shape, and overfit
MOST_SPLITS, CASES_A_SPLIT = 24, 60  # supervised cuts in all: more find sharp limits, and noise

# Distillation
MIXTURES_A_CASE, MOST_MIXTURES = 5, 12_000  # more smooth the network, and take longer to label
# Their share of each batch, at two noises: more overfits less, and takes on the learner's faults.
NOISES, MIXTURE_SHARES = (0.02, 0.2), (0.5, 0.9)
DOUBT_ALLOWED = 1.6  # mixtures' impurity over real cases': past it they are unreal, and count less
NEIGHBOURS, NEIGHBOURHOOD = 10, 1500  # the nearest of so many: further ones make less real cases

# The network
WIDTH, NARROW_WIDTH, CASES_FOR_WIDTH = 128, 48, 500  # wider fits more, and is slower
STEPS_A_CASE, FEWEST_STEPS, MOST_STEPS = 0.4, 60, 2600  # more fit better, and take longer
PAIRS = 128  # states in a batch, each before and after a purchase: more are steadier and slower
LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 3.5e-3, 0.1, 0.05  # of AdamW: higher is faster and noisier
VALUE_WEIGHT = 2.0  # of the value's loss beside the label's: more ranks better, and predicts worse
MOST_TARGET = 10.0  # a cap on one purchase's gain over the impurity: higher is noisier

# The episodes that it is fitted on
EPISODES = 16  # batches that run side by side: fewer are fresher, and more alike
EXPLORATION = 0.35  # random purchases: more learn every offer's value, and fewer the best ones'
ON_FILE_SHARE, OUTAGE_SHARE = 0.45, 0.4  # of episodes: more serve those, and less the usual case
ENDING = 0.08, 0.5  # the chance that an episode ends, if unsure and if sure: lower goes deeper
OPENING_CASES = 3000  # that choose the opening: more are surer, and slower
OPENING_BINS = 8, 4  # of the feature that follows it, and of its own: more need more cases

# Surrogates, for new prices
DONORS = 12  # nearby cases that lend values: more hide them better, and make less real cases
SURROGATE_DRAWS = 18  # more match the real case closer, and take longer
REDRAWN = 0.3  # of the values, at each: more moves further, and is kept less often
PROBE_SHARES = (0.15, 0.3, 0.5, 1.0)  # of the values known, in the states that they are matched on

# Held-out paths
MOST_PATH_CELLS = 4_000_000  # held-out cases x offers x classes: more enlarge the model file
SCALES, SCALE_PENALTY = (0.5, 1.3, 17), 4.0  # temperatures tried; a pull to 1, for few cases
