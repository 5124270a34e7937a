"""Every constant that trades time for a better minimum.

The tolerances of arithmetic are beside the code that needs them. "Work" is roughly a count of
multiplications: see `Problem.step_work`.
"""

# A descent stops once two steps in a row gain less than this share of the loss.
TIGHT = 1e-10  # in memory, where steps are cheap
ROUGH = 1e-5  # in the search: enough to tell minima apart
COARSE = 10 * ROUGH  # on a sample, where a closer descent will follow
STREAMED = 2.5e-4  # where each step reads all of the data
# Against stalls, it also stops after this many steps.
MOST_STEPS = 10_000  # in memory
MOST_SEARCH_STEPS = 200
MOST_PASSES = 200
CALL_WORK = 2e8  # in one kernel call, during which Ctrl-C has to wait

# Comparing minima, by shares of the loss.
SAME = 1e-4  # a descent must have hope of beating the best by this much
DISTINCT = 5 * SAME  # fits closer than this count as one minimum
RETURNED = 3e-4  # a descent that ends this close to the best loss has found it again
NEAR = 2e-2  # a stand-in ranks minima only roughly, so those this close to its best are followed up
FINALISTS = 16  # and this many go on to the larger sample, or to the real problem
WORTH_REFINING = 1.05  # provided that their loss is at most this many times the best

# A faithful fit is quoted by its names, so minima that are nearly as good matter too.
RIVAL = 2e-3  # one whose loss is higher by less than this share is about as good
MOST_CONTENDERS = 4  # minima that are descended to the end, to find the best and its rivals
OTHER_ITEMS = 0.5  # of an archetype: fits whose ingredients differ by more are different minima

# Ties by the paper's criterion.
AT_REST = 1e-9  # of the loss: an archetype that would gain less outside the hull does not press
LIGHT_PRESSURE = 1e-5  # above this, hardly any archetype is free to slide
PROBING = (1e-3,)  # λ, for a descent that tells whether it is
SLID = 0.01  # a weight that this descent changes by more did not just come back to where it was
FALLING = (1e-2, 1e-3, 1e-4, 1e-5)  # λ, on its way to 0
TIE_SEARCHES = 3  # at the first of those in turn, until one leads to the least RSS
FALLING_TOL = 1e-7  # times λ, since the terms that it weighs are all that is left to gain
MOST_FALLING_STEPS = 1000  # at each λ
FALLING_WORK = 1e8  # likewise, on a larger panel
TIED = 1e-8  # of the least RSS: about what two descents to one minimum differ by

# The race.
OPENING_STEPS = 4  # that every start takes before the leaders are picked
OPENING_HORIZON = 3  # they are picked by where this many more steps at their pace would bring them
RACE_LEADERS = 2  # which descend to the end, and set the bar for the rest
SHORT_HORIZON = 25  # steps that a fit is granted, at its present pace, to get below the bar
LONG_HORIZON = 100  # the same where minima are many
MANY_TRIALS = 20  # a search with more trials than this expects many minima

# The budget of a search. Local minima multiply with the archetypes: see `Budget.of`.
STARTS_EACH = 3  # more starts for each further archetype
FEWEST_STARTS = 4
MOST_STARTS = 24
ASSURED_STARTS = 8  # a search that has few trials cuts its starts to match, but not below this
TRIALS_EACH = 6  # for each archetype, in plain archetype analysis
TWO_SIDED_TRIALS = 1.1  # times the square of the archetypes beyond the first on each side
MOST_TRIALS = 56  # on a panel with a short side
SHORT_SIDE_LOG2 = 4.8  # about 28 items: a panel whose shorter side has more gets a longer search
LONG_SIDE_POWER = 3  # by the ratio of the logarithms, to this power
SEARCH_WORK = 1.8e8  # in one step of all the trials, on any panel

# Trials.
ROUND = 16  # trials that run side by side
MOST_ROUNDS = 40  # in one search
OTHERWISE = 5  # one trial in this many is a fresh start or, in a search without those, a nudge
GROWN = 3  # starts made from a smaller fit
# An item's chance to be tried as an archetype is its misfit, to each of these powers in turn.
MISFIT_POWERS = (1, 3, 0.5, 2)
NUDGE_POWER = 4  # of a time's gamma, so that an archetype is nudged to times that it leads clearly

# Making a problem small.
WHOLE_CELLS = 1 << 20  # up to here a copy stays near the cache, and beyond it the data are streamed
SEARCH_ROWS = 400  # in the sample that is searched
TWO_SIDED_SEARCH_ROWS = 1000  # the same, where there are time archetypes
ROWS_EACH = 40  # but at least this many for each archetype
WHOLE_SAMPLES = 2  # data with at most this many times SEARCH_ROWS are searched whole
TWO_SIDED_WHOLE_SAMPLES = 3  # more with time archetypes, whose sample would be larger
REFINED_ONE_IN = 8  # of a streamed panel's rows, at most, are in the sample that is refined on
PILOT_ROWS = 256  # in the rough fit that tells which rows the searched sample needs
PILOT_STARTS = 2
PILOT_STEPS = 12
OUTLYING = 50  # rows that are kept for lying far out, so that a rare extreme group is not lost
OUTLYING_POWER = 12  # of their leverage, so that the rows just short of those count for little
MOST_ROTATED_ROWS = 1000  # a rotation costs n² m, which beyond this outweighs what it saves
SPARE_RANK = 6  # a sketch has two directions for each archetype on a side, and this many more
SKETCH_SAVING = 3  # it is used only if it holds this many times fewer numbers than the targets

# The search of a streamed panel with time archetypes.
RANKING_ROWS = 8000  # in the large sample, whose error in a loss is about 0.1%
LEG_ROWS = 800  # in each small sample, whose error is about 0.4%
EXTREME_ROWS = 300  # furthest out on the leading axes, and twice as many on all, are candidates
MOST_LEGS = 6
LEG_WORK = 250  # of all legs, where that of one is the square of the archetypes on a side
LEG_ROUNDS = 3
LEG_TOL = 3 * ROUGH  # a leg's minima are descended again, on the large sample
LEG_NEAR = NEAR / 2  # a calibrated sample ranks minima better than a plain one
CARRIED = 6  # minima that start the next leg
RANKING_STEPS = 4  # on the large sample, at the end of each leg
RELAY_FINALISTS = 4  # minima that may be refined after the last
# In a faithful fit no row wins just by the luck of its noise, so fewer need to be tried.
MOST_FAITHFUL_LEGS = 4  # and no more than one for each archetype on a side, beyond the first
FAITHFUL_FINALISTS = 6  # minima that nominate rows, and that a leg hands on

# The descent on a large sparse matrix.
GRADIENT_STEPS = 4  # of each archetype, between two placings of the items
SPARSE_TOL = 3e-5  # most of its loss is noise that no fit explains, so small gains count
SPARSE_STARTS = 3
SPARSE_OPENING = 3  # steps that every start takes before the best is picked
SPARSE_ROUGH_STEPS = 4  # more, for a refit or for one size among many
POWER_ITERATIONS = 3  # for the sketch that the starts come from

# Archetypoids.
MOST_ENUMERATED = 50_000  # subsets, if every one is to be tried
ENUMERATION_WORK = 2e9  # about a second of trying every subset
SWAP_WORK = 1e8  # in one sweep of exchanges
QUICK_SAVING = 30  # a search without patience gets this many times less work for both
PINNED_STARTS = 3  # the best of the race, from which exchanges begin
LEAST_REACH = 8  # other items that are tried in place of each
SCANT_REACH = 3  # the same, where the work does not allow even one
FREE_SIDE_TRIALS = 4  # after each sweep, for each archetype on a side that is not pinned
SUBSET_TOL = ROUGH / 10  # of the descent that scores a subset
BATCH_CELLS = 1 << 19  # of subsets held at once
