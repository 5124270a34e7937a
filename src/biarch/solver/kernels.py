"""The compiled descent. One file with its constants, because numba's cache misses edits to another.

It has four parts, each built on those before: matrix products, nearest points in a hull, the
updates of the factors, and the descent itself. Start reading at `descend`, at the end.

Weights are stored as (archetypes x items) on both sides, so `alpha` and `theta` are the transposes
of the model's. A step sees the data only as `alpha_gram` (αᵀRα) and `sums` (αᵀRX). `descent` is
minus half the gradient of the RSS in Z, and `pull` is its value at Z = 0.

A faithful loss adds a term for each side, in which that side's `Cloud` is fitted by mixtures of the
`drawn` archetypes: βX, or Xθ. Such a term by itself is plain archetype analysis.

Plain loops stand where array expressions would take longer to compile. numba compiles a callee
anew for a literal argument, hence `k - k` for 0 and `np.bool_(True)` for True.
"""

from math import isnan

import numpy as np
from numba import boolean, float64, int64, types

from biarch.parallel.compiling import Matrix, Vector, entry, in_place, inner, spliced
from biarch.solver.problem import (
    GAIN,
    HOPELESS,
    ITERATIONS,
    LOSS,
    RSS,
    RUNNING,
    SETTLED,
    STATUS,
    STREAK,
    Cloud,
    Fits,
    Problem,
    Targets,
)

Array = np.ndarray
Mask = boolean[::1]
Stack = float64[:, :, ::1]  # a matrix for each fit
TargetsType = types.NamedTuple((Matrix, boolean, Matrix, Vector, Vector), Targets)
Positions = int64[::1]
CloudType = types.NamedTuple((Matrix, Matrix, Vector, Vector, Matrix), Cloud)
Sides = (Matrix, Matrix, Mask, Mask, Positions, Positions)  # each for the rows, then the columns
ProblemType = types.NamedTuple(
    (TargetsType, *Sides, float64, float64, CloudType, CloudType), Problem
)
FitsType = types.NamedTuple((*[Stack] * 8, Matrix), Fits)

# A point joins a mixture only if its slope is lower by more than a `slack`. The ridge picks the
# least-norm weights among equally good ones, but only when the slack is below it.
RIDGE = 1e-10
TIES_BROKEN = 1e-15  # the slack for the final weights
TIES_LEFT = 1e-9  # the slack within a descent, where any of the best weights will do

TINY = 1e-300  # positive, and with a finite reciprocal
DEPENDENT = 1e-7  # a face whose corners are this close to dependent is left to Wolfe's method
LEAST_MASS = 1e-100  # an archetype that nothing uses must return to the hull all the same
RSS_ROUNDING = 1e-15  # as a share of the total, since an RSS is the total less what is explained

# The spread of some points, in squared distances: see `unit_of`.
COINCIDENT = 1e-13  # two points closer than this share of their squared lengths differ by rounding
SPREAD_PADDING = 1.0001  # on the squared lengths, so that points that coincide still have a spread
MOST_SPREAD = 1e5  # times the distance of the closest pair
LEAST_SPREAD = 1e-9  # of the plain spread, however close that pair is

MOST_TABULATED = 10  # archetypes, whose 2ᵏ faces still fit the cache
MOST_INVERTED = 64  # archetypes: beyond, a mixture has few, and the whole face's map does not pay
DUAL_CREDIT = 8  # `hold_at_zero` is given up once its failures outnumber its successes by this
ADDITIONS = 3  # points that may join one archetype in one step
# In a faithful fit, an archetype in pure noise would average ever more items, at a cost that grows
# with the cube of their number. All the further ones could take at most λ / 50 from the loss.
MOST_INGREDIENTS = 50
MOMENTUM_LAG = 0.3  # momentum is s / (s + this) after a streak of s kept steps, so it soon nears 1

# Steps for each point of a hull, after which a method stops in case it is going in circles.
WOLFE_STEPS = 20
DUAL_STEPS = 3
WALK_STEPS = 2

# The rows of `work`, the one array in which x'Gx - 2q'x is minimised.
LINEAR = 0  # q
WEIGHTS = 1  # x
SOLVED_LINEAR = 2  # in Wolfe's method: L⁻¹q, where L is the Cholesky factor of the face
SOLVED_ONES = 3  # L⁻¹1
OPTIMUM = 4  # the face's best weights that sum to 1, of either sign
PUSHES = 2  # in its dual: what it took to bring each held weight to 0
SLOPES = 3  # the Lagrange multipliers of the held weights
PIVOTS = 4
FACTOR = 5  # in both, the rows from here on hold a factorisation


# Matrix products.


@in_place
def four_from(weights: Array, i: int, a: int) -> tuple[float, float, float, float]:
    """Four weights of line i, from position a, with zeros beyond its end."""
    left = weights.shape[1] - a
    second = weights[i, a + 1] if left > 1 else 0.0
    third = weights[i, a + 2] if left > 2 else 0.0
    fourth = weights[i, a + 3] if left > 3 else 0.0
    return weights[i, a], second, third, fourth


@inner
def mix(weights: Array, rows: Array) -> Array:
    """weights @ rows, four rows into two at a time. BLAS is slower at these thin shapes."""
    k = weights.shape[0]
    last = rows.shape[0] - 1
    out = np.zeros((k, rows.shape[1]))
    for a in range(0, last + 1, 4):
        # Beyond the end, the last row is read again with a weight of 0.
        b = min(a + 1, last)
        c = min(a + 2, last)
        d = min(a + 3, last)
        for i in range(0, k - 1, 2):
            ua, ub, uc, ud = four_from(weights, i, a)
            va, vb, vc, vd = four_from(weights, i + 1, a)
            for t in range(rows.shape[1]):
                xa = rows[a, t]
                xb = rows[b, t]
                xc = rows[c, t]
                xd = rows[d, t]
                out[i, t] += ua * xa + ub * xb + uc * xc + ud * xd
                out[i + 1, t] += va * xa + vb * xb + vc * xc + vd * xd
        if k % 2:  # the last line has no partner
            ua, ub, uc, ud = four_from(weights, k - 1, a)
            for t in range(rows.shape[1]):
                out[k - 1, t] += (
                    ua * rows[a, t] + ub * rows[b, t] + uc * rows[c, t] + ud * rows[d, t]
                )
    return out


@inner
def mix_few(weights: Array, rows: Array) -> Array:
    """weights @ rows, for beta and theta, which are nearly all zeros."""
    out = np.zeros((weights.shape[0], rows.shape[1]))
    for i in range(weights.shape[0]):
        for a in range(rows.shape[0]):
            weight = weights[i, a]
            if weight != 0:
                for t in range(rows.shape[1]):
                    out[i, t] += weight * rows[a, t]
    return out


@inner
def dots(left: Array, rows: Array) -> Array:
    """left @ rows.T, two lines by four rows at a time."""
    k = left.shape[0]
    last = rows.shape[0] - 1
    out = np.empty((k, last + 1))
    for a in range(0, last + 1, 4):
        # Beyond the end, the last row or line is simply done again.
        b = min(a + 1, last)
        c = min(a + 2, last)
        d = min(a + 3, last)
        for i in range(0, k, 2):
            j = min(i + 1, k - 1)
            ua = ub = uc = ud = va = vb = vc = vd = 0.0
            for t in range(left.shape[1]):
                u = left[i, t]
                v = left[j, t]
                xa = rows[a, t]
                xb = rows[b, t]
                xc = rows[c, t]
                xd = rows[d, t]
                ua += u * xa
                ub += u * xb
                uc += u * xc
                ud += u * xd
                va += v * xa
                vb += v * xb
                vc += v * xc
                vd += v * xd
            out[i, a] = ua
            out[i, b] = ub
            out[i, c] = uc
            out[i, d] = ud
            out[j, a] = va
            out[j, b] = vb
            out[j, c] = vc
            out[j, d] = vd
    return out


@inner
def weigh(rows: Array, weights: Array) -> Array:
    """rows * weights, with a weight for each column."""
    out = np.empty(rows.shape)
    for i in range(rows.shape[0]):
        for t in range(rows.shape[1]):
            out[i, t] = rows[i, t] * weights[t]
    return out


@inner
def transposed(rows: Array) -> Array:
    """A copy, since every kernel is compiled for contiguous rows."""
    out = np.empty((rows.shape[1], rows.shape[0]))
    for i in range(rows.shape[0]):
        for t in range(rows.shape[1]):
            out[t, i] = rows[i, t]
    return out


@in_place
def add_to(total: Array, factor: float, term: Array) -> None:
    """total += factor * term."""
    for i in range(total.shape[0]):
        for t in range(total.shape[1]):
            total[i, t] += factor * term[i, t]


@inner
def beside(left: Array, right: Array) -> Array:
    """np.hstack."""
    lead = left.shape[1]
    out = np.empty((left.shape[0], lead + right.shape[1]))
    for a in range(left.shape[0]):
        for t in range(lead):
            out[a, t] = left[a, t]
        for t in range(right.shape[1]):
            out[a, np.uint64(lead + t)] = right[a, t]
    return out


@in_place
def split(joined: Array, left: Array, right: Array) -> None:
    """The way back from `beside`."""
    lead = left.shape[1]
    for a in range(left.shape[0]):
        for t in range(lead):
            left[a, t] = joined[a, t]
        for t in range(right.shape[1]):
            right[a, t] = joined[a, np.uint64(lead + t)]


@inner
def repeated(matrix: Array, blocks: int, interleaved: bool) -> Array:
    """The Kronecker product with an identity: matrix ⊗ I if `interleaved`, and else I ⊗ matrix."""
    if blocks == 1:
        return matrix
    n, m = matrix.shape
    out = np.zeros((n * blocks, m * blocks))
    for v in range(blocks):
        for i in range(n):
            for t in range(m):
                if interleaved:
                    out[i * blocks + v, t * blocks + v] = matrix[i, t]
                else:
                    out[v * n + i, v * m + t] = matrix[i, t]
    return out


# Nearest points in a hull. G (`gram`) holds the products of its points with each other, and
# q (`linear`) their products with the item, so the best weights x minimise x'Gx - 2q'x.


@entry(Matrix, int64)
def unit_of(gram: Array, size: int) -> float:
    """The factor that gives the points a spread of about 1, so that tolerances are relative.

    One point that is very far out must not blur the others, so the closest pair bounds the spread.
    """
    trace = 0.0
    total = 0.0
    closest = np.inf
    for a in range(size):
        trace += gram[a, a]
        for b in range(size):
            total += gram[a, b]
            apart = gram[a, a] + gram[b, b] - 2 * gram[a, b]
            if apart > COINCIDENT * (gram[a, a] + gram[b, b]):
                closest = min(closest, apart)
    spread = (SPREAD_PADDING * trace - total / size) / size
    spread = min(spread, max(MOST_SPREAD * closest, LEAST_SPREAD * spread))
    if spread > TINY:
        return 1 / spread
    return 0.0


@in_place
def nearest_in_hull(
    gram: Array, size: int, unit: float, slack: float, work: Array, order: Array
) -> None:
    """Wolfe's method: minimise x'Gx - 2q'x on the simplex, over the first `size` points.

    It reads q from `work[LINEAR]`, and improves `work[WEIGHTS]` in place. The rest of `work` is
    scratch, and so is `order`, whose first `count` entries are the corners of the present face.
    """
    # Start on the face of the given weights or, without any, at the nearest corner.
    count = factored = nearest = 0
    for a in range(size):
        if work[WEIGHTS, a] > 0:
            order[count] = a
            count += 1
        if gram[a, a] - 2 * work[LINEAR, a] < gram[nearest, nearest] - 2 * work[LINEAR, nearest]:
            nearest = a
    if count == 0:
        order[0] = nearest
        work[WEIGHTS, nearest] = 1.0
        count = 1

    for _ in range(WOLFE_STEPS * size):
        # Extend the Cholesky factor to the new corners. Its diagonal is stored as reciprocals.
        for i in range(factored, count):
            a = order[i]
            for j in range(i + 1):
                # Adding 1 to every entry changes nothing on the simplex, and makes G definite.
                value = gram[a, order[j]] * unit + 1.0
                for t in range(j):
                    value -= work[FACTOR + i, t] * work[FACTOR + j, t]
                if j < i:
                    work[FACTOR + i, j] = value * work[FACTOR + j, j]
                else:
                    work[FACTOR + i, i] = 1 / np.sqrt(max(value + RIDGE, RIDGE))
            # Nor does a shift of q change anything.
            forward = (work[LINEAR, a] - work[LINEAR, nearest]) * unit
            ones = 1.0
            for t in range(i):
                forward -= work[FACTOR + i, t] * work[SOLVED_LINEAR, t]
                ones -= work[FACTOR + i, t] * work[SOLVED_ONES, t]
            reciprocal = work[FACTOR + i, i]
            work[SOLVED_LINEAR, i] = forward * reciprocal
            work[SOLVED_ONES, i] = ones * reciprocal
        factored = count

        # These two give the Lagrange multiplier that makes the weights sum to 1.
        linear_sum = ones_sum = 0.0
        for i in range(count):
            linear_sum += work[SOLVED_LINEAR, i] * work[SOLVED_ONES, i]
            ones_sum += work[SOLVED_ONES, i] * work[SOLVED_ONES, i]

        # Solve back for the face's optimum, and find the weight that first falls to 0 on the way.
        stride = 1.0
        leaving = -1
        for i in range(count - 1, -1, -1):
            value = work[SOLVED_LINEAR, i] - (linear_sum - 1) / ones_sum * work[SOLVED_ONES, i]
            for t in range(i + 1, count):
                value -= work[FACTOR + t, i] * work[OPTIMUM, t]
            value = value * work[FACTOR + i, i] if count > 1 else 1.0
            work[OPTIMUM, i] = value
            now = work[WEIGHTS, order[i]]
            if value <= 0 and now <= stride * (now - value):
                stride = now / (now - value) if now > 0 else 0.0
                leaving = i
        if leaving == count - 1 and stride == 0:
            break  # the point that just joined cannot help: what is left is rounding

        # Go that far. A corner that stays keeps a positive weight, which marks it as on the face.
        total = 0.0
        for i in range(count):
            a = order[i]
            if i == leaving:
                work[WEIGHTS, a] = 0.0
            else:
                now = work[WEIGHTS, a]
                work[WEIGHTS, a] = max(now + stride * (work[OPTIMUM, i] - now), TINY)
            total += work[WEIGHTS, a]
        for i in range(count):
            work[WEIGHTS, order[i]] /= total
        if leaving >= 0:
            count -= 1
            factored = leaving  # the factor still holds for the corners before it
            for i in range(leaving, count):
                order[i] = order[i + 1]
            continue

        # At a face's optimum its corners share one slope. A point with a lower one improves on it.
        level = 0.0
        lowest = np.inf
        joining = -1
        for a in range(size):
            slope = -work[LINEAR, a]
            for i in range(count):
                slope += gram[a, order[i]] * work[WEIGHTS, order[i]]
            slope = slope * unit + RIDGE * work[WEIGHTS, a]
            level += slope * work[WEIGHTS, a]
            if work[WEIGHTS, a] == 0 and slope < lowest:
                lowest = slope
                joining = a
        if not lowest < level - slack:  # negated, so that NaN stops it too
            break
        order[count] = joining
        count += 1


@in_place
def add_corner(new: int, parent: int, here: int, gram: Array, unit: float, maps: Array) -> None:
    """Work out a face's affine map from q to its corners' weights and the other points' slopes.

    A map is k rows of `maps`, with the constant term in the last column. This one starts at row
    `here`, and is built from the one at `parent`, whose face lacks the corner `new`. NaN marks a
    face whose corners are dependent. The first k rows are the empty face's, and are scratch.
    """
    k = gram.shape[0]
    if parent == 0:  # a lone corner has the weight 1, whatever q is
        for a in range(k):
            for b in range(k):
                maps[here + a, b] = unit * ((b == new) - (b == a))
            if a == new:
                maps[here + a, k] = 1.0
            else:
                maps[here + a, k] = (gram[a, new] - gram[new, new]) * unit - RIDGE
        return

    # How the parent's weights and slopes change for each unit of weight on the new corner.
    for a in range(k):
        ridge = RIDGE if a == new else 0.0
        value = -maps[parent + a, k] + ridge
        for b in range(k):
            value -= maps[parent + a, b] * gram[new, b]
        maps[0, a] = value

    # The new corner takes the weight that brings its own slope to 0.
    pivot = -1 / maps[0, new] if maps[0, new] > DEPENDENT else np.nan
    for a in range(k):
        if a == new:
            keep = 0.0
            share = pivot
        else:
            keep = 1.0
            share = pivot * maps[0, a]
        for b in range(k + 1):
            maps[here + a, b] = keep * maps[parent + a, b] + share * maps[parent + new, b]


@in_place
def walk_faces(
    gram: Array,
    linear: Array,
    weights: Array,
    unit: float,
    slack: float,
    maps: Array,
    mapped: Array,
    faces: Array,
    found: Array,
) -> None:
    """For each item, add or drop a corner at a time until its face holds the nearest point.

    A face is a bit mask. Its map is made when it is first met, and serves every item that comes
    there. An item that does not arrive keeps its weights, and gets the face 0. `found` is scratch
    for the new weights, with one more row for the factor that makes them sum to 1.
    """
    k, n = linear.shape
    # An item starts on the face of its weights or, without any, on the whole face if that is sound.
    first_face = (1 << k) - 1
    if isnan(maps[first_face * k, 0]):
        first_face = 1
    for a in range(k):
        for i in range(n):
            faces[i] |= (weights[a, i] > 0) << a

    for i in range(n):
        face = faces[i] or first_face
        faces[i] = 0
        for _ in range(WALK_STEPS * k):
            if not mapped[face]:  # it is built corner by corner, through smaller faces
                grown = 0
                for new in range(k - 1, -1, -1):
                    parent = grown
                    grown |= face & (1 << new)
                    if grown != parent and not mapped[grown]:
                        add_corner(new, parent * k, grown * k, gram, unit, maps)
                        mapped[grown] = 1

            # The most negative weight leaves, or the point with the most negative slope joins.
            lowest = 0.0
            flip = -1
            total = 0.0
            for a in range(k):
                line = np.uint64(face * k + a)  # unsigned, to spare the check for a negative index
                value = maps[line, np.uint64(k)]
                for b in range(k):
                    value += maps[line, b] * linear[b, i]
                inside = float((face >> a) & 1)  # a factor of 0 or 1, to spare a branch
                found[a, i] = value * inside
                total += value * inside
                value += slack - slack * inside
                if value < lowest:
                    lowest = value
                    flip = a
            if flip < 0:
                if total > 0:  # false for NaN
                    faces[i] = face
                found[k, i] = 1 / total
                break
            face ^= 1 << flip

    for a in range(k):
        for i in range(n):
            before = weights[a, i]
            after = found[a, i] * found[k, i]
            weights[a, i] = after if faces[i] else before


@in_place
def hold_at_zero(count: int, whole: Array, slack: float, work: Array, order: Array) -> bool:
    """Go from the `whole` face's weights to the nearest point, by holding some of them at 0.

    `order[:count]` are held at first. Return whether it arrived. This is the dual of Wolfe's
    method, and is quick where that is slow, with most archetypes in each mixture.
    """
    k = whole.shape[0]
    factored = 0
    for _ in range(DUAL_STEPS * k):
        if 2 * count > k:  # with most weights at 0, Wolfe's method has less to do
            break
        if factored == 0:  # start over, from the weights with none held
            for a in range(k):
                value = whole[a, k]
                for b in range(k):
                    value += whole[a, b] * work[LINEAR, b]
                work[WEIGHTS, a] = value

        # Push each newly held weight to 0, in a direction that leaves the earlier ones there.
        for i in range(factored, count):
            a = order[i]
            line = np.uint64(FACTOR + i)
            for b in range(k):
                work[line, b] = whole[a, b]
            for j in range(i):
                share = work[FACTOR + j, a] / work[PIVOTS, j]
                for b in range(k):
                    work[line, b] -= share * work[np.uint64(FACTOR + j), b]
            work[PIVOTS, i] = work[line, a]
            push = -work[WEIGHTS, a] / work[line, a]
            work[PUSHES, i] = push
            for b in range(k):
                work[WEIGHTS, b] += push * work[line, b]
        factored = count

        # A held weight with a negative slope would rather be positive.
        lowest = -slack
        released = -1
        smallest = 0
        for i in range(count - 1, -1, -1):
            value = 0.0
            for j in range(i + 1, count):
                value += work[FACTOR + i, order[j]] * work[SLOPES, j]
            work[SLOPES, i] = work[PUSHES, i] - value / work[PIVOTS, i]
            work[WEIGHTS, order[i]] = 0.0
            if work[SLOPES, i] < lowest:
                lowest = work[SLOPES, i]
                released = i
        for a in range(k):
            if work[WEIGHTS, a] < work[WEIGHTS, smallest]:
                smallest = a

        if released >= 0:
            count -= 1
            order[released] = order[count]
            factored = 0
        elif work[WEIGHTS, smallest] < 0:
            order[count] = smallest
            count += 1
        else:
            return work[WEIGHTS, smallest] >= 0  # false for NaN
    return False


@entry(Matrix, Matrix, Matrix, float64)
def place(gram: Array, linear: Array, weights: Array, slack: float) -> None:
    """The nearest point in the archetypes' hull for every item, starting from `weights`.

    A shortcut is tried first: `walk_faces` for few archetypes, or `hold_at_zero` for many.
    Wolfe's method takes the items that it fails on.
    """
    k, n = linear.shape
    unit = unit_of(gram, k)
    few = k <= MOST_TABULATED
    work = np.zeros((FACTOR + k, k))
    order = np.zeros(k, np.int64)
    # Few archetypes get a map for each face. Many get the empty face's, and two that take turns.
    n_maps = 1 << k if few else 3
    mapped = np.zeros(n_maps, np.int64)
    maps = np.empty((n_maps * k, k + 1))

    # Both shortcuts need the map of the whole face.
    here = k - k
    if k <= MOST_INVERTED:
        for new in range(k):
            parent = here
            slot = (2 << new) - 1 if few else 1 + new % 2
            here = slot * k
            add_corner(new, parent, here, gram, unit, maps)
    whole = maps[here : here + k]
    independent = here > 0 and not isnan(whole[0, 0])

    solved = np.zeros(n, np.int64)
    # Dependent archetypes make ties, which only Wolfe's method can break.
    if few and (independent or slack > RIDGE):
        walk_faces(gram, linear, weights, unit, slack, maps, mapped, solved, np.empty((k + 1, n)))

    credit = DUAL_CREDIT
    for i in range(n):
        if solved[i]:
            continue
        unused = k - k  # the archetypes without weight, which are listed in `order`
        for a in range(k):
            work[LINEAR, a] = linear[a, i]
            order[unused] = a
            unused += weights[a, i] == 0
        if independent and not few and credit > 0:
            # An item without weights starts with none held, and not with all k.
            solved[i] = hold_at_zero(unused % k, whole, slack / unit, work, order)
            if solved[i]:
                credit += 1
            else:
                credit -= 1
        if not solved[i]:
            for a in range(k):
                work[WEIGHTS, a] = weights[a, i]
            nearest_in_hull(gram, k, unit, slack, work, order)
        total = 0.0
        for a in range(k):
            total += work[WEIGHTS, a]
        for a in range(k):
            weights[a, i] = work[WEIGHTS, a] / total


# The updates of the factors.


@entry(TargetsType, Matrix)
def row_terms(targets: Targets, profiles: Array) -> tuple[Array, Array]:
    """The `gram` and `linear` from which `place` finds alpha for these profiles (Z gamma)."""
    weighted = weigh(profiles, targets.column_weights)
    probe = weighted
    if targets.basis.shape[0]:
        probe = dots(weighted, targets.basis)
    gram = dots(weighted, profiles)
    if targets.by_column:
        return gram, mix(probe, targets.values)
    return gram, dots(probe, targets.values)


@entry(TargetsType, Matrix)
def summarise_rows(targets: Targets, alpha: Array) -> tuple[Array, Array]:
    """`alpha_gram` and `sums`."""
    weighted = weigh(alpha, targets.row_weights)
    sums = dots(weighted, targets.values) if targets.by_column else mix(weighted, targets.values)
    if targets.basis.shape[0]:
        sums = mix(sums, targets.basis)
    return dots(weighted, alpha), sums


@entry(Matrix, Matrix, Matrix)
def column_terms(core: Array, alpha_gram: Array, sums: Array) -> tuple[Array, Array]:
    """The `gram` and `linear` from which `place` finds gamma for this core (Z) and alpha."""
    columns = transposed(core)
    gram = dots(mix(columns, alpha_gram), columns)
    return gram, mix(columns, sums)


@inner
def drawn_terms(cloud: Cloud, built: Array) -> tuple[Array, Array]:
    """The `gram` of the archetypes that β or θ draws in a cloud, and the archetypes themselves."""
    drawn = mix_few(built, cloud.by_item)
    gram = dots(weigh(drawn, cloud.metric), drawn)
    add_to(gram, 1.0, dots(weigh(built, cloud.noise), built))
    return gram, drawn


@inner
def move_archetypes(
    points: Array,
    metric: Array,
    cloud: Cloud,
    cloud_weight: float,
    allowed: Array,
    n_anchors: int,
    coupling: Array,
    descent: Array,
    weights: Array,
    places: Array,
) -> None:
    """Move each archetype but the anchors, in turn, to its best place in the hull of the `allowed`.

    An item's coordinates are its column of `points`, and then its point in the cloud. Shifting
    `places` by D changes the loss by tr(D' coupling D M) - 2 <descent, D>, where M is `metric`
    and then the cloud's own. `descent`, `weights` and `places` are kept up to date.
    """
    lead, n = points.shape
    k, d = places.shape
    n_allowed = 0
    for i in range(n):
        n_allowed += allowed[i]
    if n_allowed == 0:  # this side is held still
        return

    # An archetype is solved for on its members alone: the items that it uses, and a few that join.
    room = 0
    for j in range(k):
        size = ADDITIONS
        for i in range(n):
            size += weights[j, i] > 0
        room = max(room, size)
    offsets = np.empty((room, d))  # from the archetype's place to each member
    metric_offsets = np.empty((room, d))
    gram = np.empty((room, room))
    force = np.empty((1, d))  # the archetype's `descent` once it has moved
    lead_force = np.empty((1, lead))
    cloud_force = np.empty((1, d - lead))
    work = np.empty((FACTOR + room, room))
    order = np.zeros(room, np.int64)
    members = np.zeros(room, np.int64)
    shared_noise = np.empty(room)  # of each member, with the other archetypes that use it
    is_faithful = 0 < lead < d  # the paper's loss has no cloud, and plain archetypes nothing else

    for j in range(n_anchors, k):
        mass = max(coupling[j, j], LEAST_MASS)
        size = known = room - room
        for i in range(n):
            if weights[j, i] > 0:
                members[size] = i
                size += 1
            else:
                weights[j, i] = 0.0  # momentum may have made it negative

        for additions in range(ADDITIONS + 1):
            # Only the members that are new need their terms worked out.
            for a in range(known, size):
                item = members[a]
                for t in range(lead):
                    offsets[a, t] = points[t, item] - places[j, t]
                for t in range(lead):
                    value = 0.0
                    for s in range(lead):
                        value += metric[t, s] * offsets[a, s]
                    metric_offsets[a, t] = value
                for t in range(d - lead):
                    axis = np.uint64(lead + t)  # unsigned, so that the loop can use SIMD
                    offset = cloud.by_item[item, t] - places[j, axis]
                    offsets[a, axis] = offset
                    metric_offsets[a, axis] = cloud_weight * cloud.metric[t] * offset
                for b in range(a + 1):
                    value = 0.0
                    for t in range(d):
                        value += metric_offsets[a, t] * offsets[b, t]
                    gram[a, b] = gram[b, a] = value

                noise = cloud_weight * cloud.noise[item]
                gram[a, a] += noise
                shared_noise[a] = 0.0
                for other in range(k):
                    if noise and other != j:
                        shared_noise[a] += noise * coupling[j, other] * weights[other, item]
                value = -shared_noise[a]
                for t in range(d):
                    value += offsets[a, t] * descent[j, t]
                work[LINEAR, a] = value / mass
                work[WEIGHTS, a] = weights[j, item]
            known = size

            nearest_in_hull(gram, size, unit_of(gram, size), TIES_LEFT, work, order)
            for t in range(d):
                force[0, t] = descent[j, t]
            for a in range(size):
                pushed = mass * work[WEIGHTS, a]
                for t in range(d):
                    force[0, t] -= pushed * metric_offsets[a, t]
            if additions == ADDITIONS or (is_faithful and size >= MOST_INGREDIENTS):
                break

            # Only an item that lies further along the force than every member can help.
            split(force, lead_force, cloud_force)
            scores = mix(lead_force, points) if lead else mix(cloud_force, cloud.by_axis)
            if is_faithful:
                add_to(scores, 1.0, mix(cloud_force, cloud.by_axis))
            highest = -np.inf
            for a in range(size):
                item = members[a]
                own_noise = cloud_weight * cloud.noise[item] * mass * work[WEIGHTS, a]
                scores[0, item] -= own_noise + shared_noise[a]
                highest = max(highest, scores[0, item])
            n_higher = 0
            for i in range(n):  # counting uses SIMD, and usually finds none
                n_higher += scores[0, i] > highest
            if n_higher == 0:
                break
            joining = -1
            for i in range(n):
                if scores[0, i] > highest and allowed[i]:
                    highest = scores[0, i]
                    joining = i
            if joining < 0:
                break
            members[size] = joining
            size += 1

        for a in range(size):
            weight = work[WEIGHTS, a]
            weights[j, members[a]] = weight
            for t in range(d):
                places[j, t] += weight * offsets[a, t]
        # The move changes the gradient of every archetype that shares items with this one.
        for other in range(k):
            share = coupling[other, j] / mass if other != j else 0.0
            for t in range(d):
                descent[other, t] -= share * (descent[j, t] - force[0, t])
        for t in range(d):
            descent[j, t] = force[0, t]


@in_place
def subtract_from(pull: Array, descent: Array) -> None:
    """Replace `descent` by pull - descent."""
    for a in range(pull.shape[0]):
        for t in range(pull.shape[1]):
            descent[a, t] = pull[a, t] - descent[a, t]


@in_place
def explained_by(places: Array, pull: Array, descent: Array) -> float:
    """The sum of squares that these archetypes take from the total."""
    total = 0.0
    for a in range(pull.shape[0]):
        for t in range(pull.shape[1]):
            total += places[a, t] * (pull[a, t] + descent[a, t])
    return total


@inner
def join_cloud(
    cloud: Cloud,
    cloud_weight: float,
    cloud_sums: Array,
    coupling: Array,
    built: Array,
    places: Array,
    descent: Array,
) -> tuple[Array, Array]:
    """`places` and `descent`, each followed by its part in the cloud, where `sums` is given."""
    if not cloud_weight:
        return places, descent
    drawn = mix_few(built, cloud.by_item)
    drawn_descent = mix(coupling, drawn)
    for a in range(drawn.shape[0]):
        for t in range(drawn.shape[1]):
            error = cloud_sums[a, t] - drawn_descent[a, t]
            drawn_descent[a, t] = cloud_weight * cloud.metric[t] * error
    return beside(places, drawn), beside(descent, drawn_descent)


@in_place
def explained_in_cloud(
    cloud: Cloud, cloud_weight: float, cloud_sums: Array, places: Array, descent: Array
) -> float:
    """As `explained_by`, of the last part of what `join_cloud` returned."""
    k, d = cloud_sums.shape
    lead = places.shape[1] - d
    total = 0.0
    for a in range(k):
        for t in range(d):
            axis = np.uint64(lead + t)
            pull = cloud_weight * cloud.metric[t] * cloud_sums[a, t]
            total += places[a, axis] * (pull + descent[a, axis])
    return total


@in_place
def fitted_noise(cloud: Cloud, coupling: Array, built: Array) -> float:
    """The sum of squares that the drawn archetypes' noise adds to the error of their mixtures."""
    total = 0.0
    for a in range(built.shape[0]):
        for b in range(built.shape[0]):
            for item in range(built.shape[1]):
                total += coupling[a, b] * built[a, item] * built[b, item] * cloud.noise[item]
    return total


@spliced
def move_side(
    points: Array,
    metric: Array,
    cloud: Cloud,
    cloud_weight: float,
    cloud_sums: Array,
    allowed: Array,
    n_anchors: int,
    coupling: Array,
    descent: Array,
    built: Array,
    places: Array,
) -> tuple[Array, float]:
    """`move_archetypes`, for `places` and `descent` that lack their part in the cloud.

    Return that part of `descent`, and the squares explained in the cloud.
    """
    all_places, all_descent = join_cloud(
        cloud, cloud_weight, cloud_sums, coupling, built, places, descent
    )
    move_archetypes(
        points,
        metric,
        cloud,
        cloud_weight,
        allowed,
        n_anchors,
        coupling,
        all_descent,
        built,
        all_places,
    )
    in_cloud = np.empty(cloud_sums.shape)
    explained = 0.0
    if cloud_weight:
        explained = explained_in_cloud(cloud, cloud_weight, cloud_sums, all_places, all_descent)
        explained -= cloud_weight * fitted_noise(cloud, coupling, built)
        split(all_places, places, in_cloud)  # of which only `places` is needed
        split(all_descent, descent, in_cloud)
    return in_cloud, explained


@spliced
def step_alpha(problem: Problem, profiles: Array, beta: Array, alpha: Array) -> tuple[Array, Array]:
    """Update alpha, and return its summary."""
    faithfulness = problem.faithfulness
    if faithfulness:
        drawn_gram, drawn = drawn_terms(problem.curves, beta)
        if problem.curves.axes.shape[0]:
            drawn = mix(drawn, problem.curves.axes)
        gram = dots(weigh(profiles, problem.targets.column_weights), profiles)
        add_to(gram, faithfulness, drawn_gram)
        # Both terms have the same targets, so one product with those serves both.
        probes = np.zeros(profiles.shape)
        add_to(probes, 1.0, profiles)
        add_to(probes, faithfulness, drawn)
        _, linear = row_terms(problem.targets, probes)
    else:
        gram, linear = row_terms(problem.targets, profiles)
    place(gram, linear, alpha, TIES_LEFT)
    return summarise_rows(problem.targets, alpha)


@spliced
def step_both_sides(
    problem: Problem, alpha_gram: Array, sums: Array, beta: Array, theta: Array, gamma: Array
) -> tuple[Array, Array, Array, float, float]:
    """Update gamma, beta and theta.

    Return the profiles, `descent` in Z and in the drawn curves, and the squares explained in the
    first term of the loss and in the others.
    """
    k = beta.shape[0]
    c, m = theta.shape
    weights = problem.targets.column_weights
    blocks = weights.shape[0] // m
    faithfulness = problem.faithfulness
    curves = problem.curves
    times = problem.times

    # Gamma. To the columns, V blocks look like kV row archetypes: row a's blocks follow each other.
    gram_by_block = repeated(alpha_gram, blocks, np.bool_(True))
    sums_by_block = sums.reshape((k * blocks, m))
    points = mix_few(repeated(theta, blocks, np.bool_(False)), problem.columns)
    core = dots(beta, points)
    core_by_block = core.reshape((k * blocks, c))  # a view, which moves with the core
    gram, linear = column_terms(core_by_block, gram_by_block, sums_by_block)
    if faithfulness:
        drawn_gram, drawn = drawn_terms(times, theta)
        add_to(gram, faithfulness, drawn_gram)
        add_to(linear, faithfulness, mix(weigh(drawn, times.metric), times.by_axis))
    place(gram, linear, gamma, TIES_LEFT)

    # Beta: each row of the core moves in the hull of the rows of Xθ.
    weighted = weigh(gamma, weights)
    gamma_gram = dots(weighted, gamma)
    pull = dots(sums_by_block, weighted)
    descent = mix(gram_by_block, mix(core_by_block, gamma_gram))
    subtract_from(pull, descent)
    if not faithfulness:
        cloud_sums = np.empty((k, k - k))
    elif curves.axes.shape[0]:
        cloud_sums = dots(weigh(sums, weights), curves.axes)
    else:
        cloud_sums = sums
    curve_descent, of_curves = move_side(
        points,
        repeated(gamma_gram, blocks, np.bool_(False)),
        curves,
        faithfulness,
        cloud_sums,
        problem.allowed_rows,
        problem.anchor_rows.shape[0],
        alpha_gram,
        descent.reshape(core.shape),
        beta,
        core,
    )

    # Theta: the same on the transpose, in the hull of the columns of βX.
    descent = transposed(descent)
    core = transposed(core_by_block)
    _, of_times = move_side(
        mix_few(beta, problem.rows).reshape((k * blocks, m)),
        gram_by_block,
        times,
        faithfulness,
        dots(weighted, times.by_axis),
        problem.allowed_columns,
        problem.anchor_columns.shape[0],
        gamma_gram,
        descent,
        theta,
        core,
    )
    descent = transposed(descent)
    core = transposed(core)

    profiles = mix(core, gamma).reshape(sums.shape)
    explained = explained_by(core, pull, descent)
    return profiles, descent, curve_descent, explained, of_curves + of_times


@spliced
def step_rows(
    problem: Problem, alpha_gram: Array, sums: Array, beta: Array
) -> tuple[Array, Array, Array, float, float]:
    """Update beta, in plain archetype analysis. It returns the same as `step_both_sides`."""
    k, n = beta.shape
    weights = problem.targets.column_weights
    profiles = mix_few(beta, problem.rows)
    pull = weigh(sums, weights)
    descent = weigh(mix(alpha_gram, profiles), weights)
    subtract_from(pull, descent)
    # There is no Z, so the rows themselves are the cloud.
    nothing = np.empty((k - k, n))
    rows = Cloud(problem.rows, problem.columns, weights, problem.curves.noise, nothing)
    n_anchors = problem.anchor_rows.shape[0]
    move_archetypes(
        nothing,
        nothing,
        rows,
        1.0,
        problem.allowed_rows,
        n_anchors,
        alpha_gram,
        descent,
        beta,
        profiles,
    )
    return profiles, nothing, descent, explained_by(profiles, pull, descent), 0.0


# The descent.


@in_place
def extrapolate(trial: Array, accepted: bool, momentum: float, kept: Array, ahead: Array) -> None:
    """Keep or drop a trial step, and set `ahead` beyond what is kept, even off the simplex."""
    for j in range(kept.shape[0]):
        for i in range(kept.shape[1]):
            before = kept[j, i]
            if accepted:
                kept[j, i] = trial[j, i]
            ahead[j, i] = kept[j, i] + momentum * (kept[j, i] - before)


@in_place
def record_step(record: Array, loss: float, total: float, tol: float) -> tuple[bool, float]:
    """Record a step that ends at `loss`. Return whether to keep it, and the next momentum."""
    gain = record[LOSS] - loss
    negligible = tol * abs(loss) + RSS_ROUNDING * total
    record[ITERATIONS] += 1
    if gain > 0:
        stalled = max(gain, record[GAIN]) <= negligible
        exact = loss <= RSS_ROUNDING * total
        if stalled or exact:
            record[STATUS] = SETTLED
        momentum = record[STREAK] / (record[STREAK] + MOMENTUM_LAG)
        record[LOSS] = loss
        record[GAIN] = gain
        record[STREAK] += 1
        return True, momentum
    if record[STREAK] <= 1:  # the step had no momentum to blame
        record[STATUS] = SETTLED
    record[STREAK] = 1
    return False, 0.0


@entry(ProblemType, FitsType, int64, int64, float64, float64, int64, Matrix, Matrix)
def descend(
    problem: Problem,
    fits: Fits,
    member: int,
    steps: int,
    tol: float,
    bar: float,
    horizon: int,
    alpha_gram: Array,
    sums: Array,
) -> tuple[Array, Array]:
    """Take up to `steps` steps of one member of `fits`.

    Return the last `descent` in Z and in the drawn curves. It gives up once `horizon` more steps
    at its pace would leave its loss above `bar`.
    If `sums` has rows, alpha was summarised elsewhere, for one step.
    """
    record = fits.record[member]
    ahead = fits.next_profiles[member]
    beta = fits.next_beta[member]
    theta = fits.next_theta[member]
    summarised = sums.shape[0] > 0
    descent = drawn_descent = sums  # only so that they are defined if no step is taken
    total = problem.total * (1 + 2 * problem.faithfulness)
    for _ in range(steps):
        if not summarised:
            alpha_gram, sums = step_alpha(problem, ahead, beta, fits.alpha[member])
        if theta.shape[0]:
            step = step_both_sides(problem, alpha_gram, sums, beta, theta, fits.gamma[member])
        else:
            step = step_rows(problem, alpha_gram, sums, beta)
        profiles, descent, drawn_descent, explained, explained_drawn = step

        earlier_gain = record[GAIN]
        accepted, momentum = record_step(record, total - explained - explained_drawn, total, tol)
        if accepted:
            record[RSS] = problem.total - explained
        extrapolate(beta, accepted, momentum, fits.beta[member], beta)
        extrapolate(theta, accepted, momentum, fits.theta[member], theta)
        extrapolate(profiles, accepted, momentum, fits.profiles[member], ahead)

        pace = max(earlier_gain, record[GAIN])  # so that one poor step does not end a descent
        if record[STATUS] == RUNNING and record[LOSS] - horizon * pace > bar:
            record[STATUS] = HOPELESS
        if record[STATUS] != RUNNING:
            break
    return descent, drawn_descent
