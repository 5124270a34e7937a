"""Every constant that trades time for a better minimum. The tolerances of arithmetic are in `kernels`.

"Work" is roughly a count of multiplications: see `Problem.step_work`.
"""

# A descent stops once two steps in a row gain less than this share of the RSS.
TIGHT = 1e-10  # in memory, where steps are cheap
ROUGH = 1e-5  # in the search: enough to tell minima apart
STREAMED = 2.5e-4  # where each step reads all of the data
MOST_STEPS, MOST_SEARCH_STEPS, MOST_PASSES = 10_000, 200, 200  # against stalls, in the same order
CALL_WORK = 2e8  # in one kernel call, during which Ctrl-C has to wait

# The search.
SAME = 1e-4  # fits this close in RSS count as one minimum
NEAR = 2e-2  # a stand-in ranks minima only roughly, so those this close to its best are followed up
FINALISTS = 16  # and this many go on to the larger sample, or to the real problem
SHORT_HORIZON, LONG_HORIZON = (
    25,
    100,
)  # steps granted at the present pace: more where minima are many
RETURNED = 3e-4  # a descent that ends this close to the best RSS has found it again
MOST_STARTS = 24
MOST_TRIALS, SEARCH_WORK = 56, 1.8e8  # trials on a panel with a short side, and their work on any
ROUND, MOST_ROUNDS = 16, 40  # trials that run side by side, and such rounds in one search
OTHERWISE = 5  # one trial in this many is a fresh start or, in a search without those, a nudge
GROWN = 3  # starts made from a smaller fit
MISFIT_POWERS = (
    1,
    3,
    0.5,
    2,
)  # an item's chance to be tried as an archetype is its misfit, to each of these in turn

# Making a problem small.
WHOLE_CELLS = (
    1 << 20
)  # up to here a copy of the data stays near the cache, and beyond it they are streamed
SEARCH_ROWS = 400  # in the sample that is searched
TWO_SIDED_SEARCH_ROWS = 1000  # the same, where there are time archetypes
ROWS_EACH = 40  # but at least this many for each archetype
PILOT_ROWS = 256  # in the rough fit that tells which rows that sample needs
OUTLYING = 50  # rows that are kept for lying far out, so that a rare extreme group is not lost
MOST_ROTATED_ROWS = 1000  # a rotation costs n² m, which beyond this outweighs what it saves

# The search of a streamed panel with time archetypes.
JUDGES, LEG_ROWS = (
    8000,
    800,
)  # rows in the large and in each small sample, which misjudge an RSS by 0.1% and 0.4%
EXTREME_ROWS = (
    300  # furthest out on the leading axes, and twice as many on all, start as candidates
)
MOST_LEGS, LEG_WORK = 6, 250  # the work of one counts as the square of the archetypes on a side
LEG_ROUNDS = 3
CARRIED = 6  # minima that start the next leg
JUDGING_STEPS = 4  # on the large sample, at the end of each

# Archetypoids.
MOST_ENUMERATED, ENUMERATION_WORK = 50_000, 2e9  # about a second of trying every subset
SWAP_WORK = 1e8  # in one sweep of exchanges
BATCH_CELLS = 1 << 19  # of subsets held at once
