"""The compiled descent. One file with its constants, because numba's cache misses edits to another.

Weights are stored as (archetypes x items) on both sides, so `alpha` and `theta` are the transposes of the
model's. A step sees the data only as `alpha_gram` (αᵀRα) and `sums` (αᵀRX), and `descent` is minus half the
gradient of the RSS in Z, or `pull` at Z = 0. Plain loops stand where array expressions would take longer to compile.
"""

import numpy as np
from numba import boolean, float64, int64, types

from biarch.parallel.compiling import Matrix, Vector, entry, in_place, inner, spliced
from biarch.solver.problem import (
    GAIN,
    HOPELESS,
    ITERATIONS,
    RSS,
    RUNNING,
    SETTLED,
    STATUS,
    STREAK,
    Fits,
    Problem,
    Targets,
)

Array = np.ndarray
TargetsType = types.NamedTuple((Matrix, boolean, Matrix, Vector, Vector), Targets)
ProblemType = types.NamedTuple(
    (TargetsType, Matrix, Matrix, boolean[::1], boolean[::1], float64), Problem
)
FitsType = types.NamedTuple((*[float64[:, :, ::1]] * 8, Matrix), Fits)

# The ridge picks the least-norm weights among equally good ones, but only when the slack is below it.
RIDGE = 1e-10
TIES_BROKEN = 1e-15
TIES_LEFT = 1e-9
DEPENDENT = 1e-7  # a face whose corners are this close to dependent is left to the careful solver
MOST_TABULATED = 10  # archetypes, whose 2ᵏ faces still fit the cache
MOST_INVERTED = (
    64  # archetypes, beyond which a mixture has few of them, and the whole face's map does not pay
)
ADDITIONS = 3  # points that may join one archetype in one step


@in_place
def four_from(weights: Array, i: int, a: int) -> tuple[float, float, float, float]:
    """Four weights of line i, with zeros beyond its end."""
    left = weights.shape[1] - a
    second, third = weights[i, a + 1] if left > 1 else 0.0, weights[i, a + 2] if left > 2 else 0.0
    return weights[i, a], second, third, weights[i, a + 3] if left > 3 else 0.0


@inner
def mix(weights: Array, rows: Array) -> Array:
    """weights @ rows, four rows into two at a time. BLAS is slower at these thin shapes."""
    k, last = weights.shape[0], rows.shape[0] - 1
    out = np.zeros((k, rows.shape[1]))
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for i in range(0, k - 1, 2):
            (ua, ub, uc, ud), (va, vb, vc, vd) = (
                four_from(weights, i, a),
                four_from(weights, i + 1, a),
            )
            for t in range(rows.shape[1]):
                xa, xb, xc, xd = rows[a, t], rows[b, t], rows[c, t], rows[d, t]
                out[i, t] += ua * xa + ub * xb + uc * xc + ud * xd
                out[i + 1, t] += va * xa + vb * xb + vc * xc + vd * xd
        ua, ub, uc, ud = four_from(weights, k - 1, a)
        for t in range(rows.shape[1] if k % 2 else 0):
            out[k - 1, t] += ua * rows[a, t] + ub * rows[b, t] + uc * rows[c, t] + ud * rows[d, t]
    return out


@inner
def mix_few(weights: Array, rows: Array) -> Array:
    """The same for beta and theta, which are nearly all zeros."""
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
    k, last = left.shape[0], rows.shape[0] - 1
    out = np.empty((k, last + 1))
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for i in range(0, k, 2):
            j = min(i + 1, k - 1)
            ua = ub = uc = ud = va = vb = vc = vd = 0.0
            for t in range(left.shape[1]):
                u, v, xa, xb, xc, xd = (
                    left[i, t],
                    left[j, t],
                    rows[a, t],
                    rows[b, t],
                    rows[c, t],
                    rows[d, t],
                )
                ua, ub, uc, ud = ua + u * xa, ub + u * xb, uc + u * xc, ud + u * xd
                va, vb, vc, vd = va + v * xa, vb + v * xb, vc + v * xc, vd + v * xd
            out[i, a], out[i, b], out[i, c], out[i, d] = ua, ub, uc, ud
            out[j, a], out[j, b], out[j, c], out[j, d] = va, vb, vc, vd
    return out


@inner
def weigh(rows: Array, weights: Array) -> Array:
    out = np.empty(rows.shape)
    for i in range(rows.shape[0]):
        for t in range(rows.shape[1]):
            out[i, t] = rows[i, t] * weights[t]
    return out


@inner
def transposed(rows: Array) -> Array:
    out = np.empty((rows.shape[1], rows.shape[0]))
    for i in range(rows.shape[0]):
        for t in range(rows.shape[1]):
            out[t, i] = rows[i, t]
    return out


@inner
def repeated(matrix: Array, blocks: int, interleaved: bool) -> Array:
    """The Kronecker product with an identity: on its right if `interleaved`, and else on its left."""
    if blocks == 1:
        return matrix
    n, m = matrix.shape
    out = np.zeros((n * blocks, m * blocks))
    for v in range(blocks):
        for i in range(n):
            for t in range(m):
                row, column = (
                    (i * blocks + v, t * blocks + v) if interleaved else (v * n + i, v * m + t)
                )
                out[row, column] = matrix[i, t]
    return out


@entry(Matrix, int64)
def unit_of(gram: Array, size: int) -> float:
    """The factor that gives the points a spread of about 1, so that tolerances are relative.

    One point that is very far out must not blur the others, so the closest pair bounds the spread.
    """
    trace, total, closest = 0.0, 0.0, np.inf
    for a in range(size):
        trace += gram[a, a]
        for b in range(size):
            total += gram[a, b]
            apart = gram[a, a] + gram[b, b] - 2 * gram[a, b]
            if apart > 1e-13 * (
                gram[a, a] + gram[b, b]
            ):  # or it is rounding, and they are one point
                closest = min(closest, apart)
    spread = (1.0001 * trace - total / size) / size
    spread = min(spread, max(1e5 * closest, 1e-9 * spread))
    return 1 / spread if spread > 1e-300 else 0.0


@in_place
def nearest_in_hull(
    gram: Array, size: int, unit: float, slack: float, work: Array, order: Array
) -> None:
    """Wolfe's method: minimise x'Gx - 2q'x on the simplex. `work[0]` is q, and `work[1]` is x, in and out.

    The other rows of `work` are scratch: two forward solutions, the face's optimum, a Cholesky factor.
    """
    q, x, u, v, y, factor = 0, 1, 2, 3, 4, 5
    count = factored = nearest = 0
    for a in range(size):
        if work[x, a] > 0:
            order[count] = a
            count += 1
        if gram[a, a] - 2 * work[q, a] < gram[nearest, nearest] - 2 * work[q, nearest]:
            nearest = a
    if count == 0:
        order[0], work[x, nearest], count = nearest, 1.0, 1
    for _ in range(20 * size):
        # Adding 1 to every entry changes nothing on the simplex, and makes the matrix definite.
        for i in range(factored, count):
            a = order[i]
            for j in range(i + 1):
                value = gram[a, order[j]] * unit + 1.0
                for t in range(j):
                    value -= work[factor + i, t] * work[factor + j, t]
                if j < i:
                    work[factor + i, j] = value * work[factor + j, j]
                else:
                    work[factor + i, i] = 1 / np.sqrt(max(value + RIDGE, RIDGE))
            forward, ones = (work[q, a] - work[q, nearest]) * unit, 1.0
            for t in range(i):
                forward -= work[factor + i, t] * work[u, t]
                ones -= work[factor + i, t] * work[v, t]
            work[u, i], work[v, i] = forward * work[factor + i, i], ones * work[factor + i, i]
        factored = count
        uv = vv = 0.0
        for i in range(count):
            uv += work[u, i] * work[v, i]
            vv += work[v, i] * work[v, i]
        stride, leaving = 1.0, -1
        for i in range(count - 1, -1, -1):
            value = work[u, i] - (uv - 1) / vv * work[v, i]
            for t in range(i + 1, count):
                value -= work[factor + t, i] * work[y, t]
            work[y, i] = value = value * work[factor + i, i] if count > 1 else 1.0
            now = work[x, order[i]]
            if value <= 0 and now <= stride * (now - value):
                stride, leaving = now / (now - value) if now > 0 else 0.0, i
        if leaving == count - 1 and stride == 0:
            break  # the point that just joined cannot help: what is left is rounding
        total = 0.0
        for i in range(count):
            a = order[i]
            work[x, a] = (
                0.0
                if i == leaving
                else max(work[x, a] + stride * (work[y, i] - work[x, a]), 1e-300)
            )
            total += work[x, a]
        for i in range(count):
            work[x, order[i]] /= total
        if leaving >= 0:
            count, factored = count - 1, leaving
            for i in range(leaving, count):
                order[i] = order[i + 1]
            continue
        level, lowest, joining = 0.0, np.inf, -1
        for a in range(size):
            slope = -work[q, a]
            for i in range(count):
                slope += gram[a, order[i]] * work[x, order[i]]
            slope = slope * unit + RIDGE * work[x, a]
            level += slope * work[x, a]
            if work[x, a] == 0 and slope < lowest:
                lowest, joining = slope, a
        if not lowest < level - slack:
            break
        order[count] = joining
        count += 1


@in_place
def add_corner(new: int, parent: int, here: int, gram: Array, unit: float, maps: Array) -> None:
    """Work out a face's affine map from q to the weights of its corners and the slopes of the other points.

    It takes the k rows of `maps` from `here`, and is built from the `parent` face's, which lacks the corner `new`.
    NaN marks a face whose corners are dependent. The first k rows are the empty face's, and are scratch.
    """
    k = gram.shape[0]
    if parent == 0:
        for a in range(k):
            for b in range(k):
                maps[here + a, b] = unit * ((b == new) - (b == a))
            maps[here + a, k] = 1.0 if a == new else (gram[a, new] - gram[new, new]) * unit - RIDGE
        return
    for a in range(k):
        value = -maps[parent + a, k] + (RIDGE if a == new else 0.0)
        for b in range(k):
            value -= maps[parent + a, b] * gram[new, b]
        maps[0, a] = value
    pivot = -1 / maps[0, new] if maps[0, new] > DEPENDENT else np.nan
    for a in range(k):
        keep, share = (0.0, pivot) if a == new else (1.0, pivot * maps[0, a])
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
    done: Array,
    faces: Array,
    found: Array,
) -> None:
    """For each item, add or drop a corner at a time until its face holds the nearest point.

    A face is a bit mask. Its map is made when it is first met, and serves every item that comes there. An item that
    does not arrive keeps its weights, and gets the face 0. `found` is scratch, with one more row than `weights`.
    """
    k, n = linear.shape
    whole = (1 << k) - 1
    first_face = whole if maps[whole * k, 0] == maps[whole * k, 0] else 1
    for a in range(k):
        for i in range(n):
            faces[i] |= (weights[a, i] > 0) << a
    for i in range(n):
        face, faces[i] = faces[i] or first_face, 0
        for _ in range(2 * k):
            grown = 0
            for new in range(-1 if done[face] else k - 1, -1, -1):
                parent, grown = grown, grown | face & 1 << new
                if grown != parent and not done[grown]:
                    add_corner(new, parent * k, grown * k, gram, unit, maps)
                    done[grown] = 1
            lowest, flip, total = 0.0, -1, 0.0
            for a in range(k):
                line = np.uint64(face * k + a)  # unsigned, to spare the check for a negative index
                value = maps[line, np.uint64(k)]
                for b in range(k):
                    value += maps[line, b] * linear[b, i]
                inside = float(face >> a & 1)
                found[a, i] = value * inside
                total += value * inside
                value += slack - slack * inside
                if value < lowest:
                    lowest, flip = value, a
            if flip < 0:
                faces[i], found[k, i] = (
                    face if total > 0 else 0,
                    1 / total,
                )  # the test is false for NaN
                break
            face ^= 1 << flip
    for a in range(k):
        for i in range(n):
            before, after = weights[a, i], found[a, i] * found[k, i]
            weights[a, i] = after if faces[i] else before


@in_place
def hold_at_zero(count: int, whole: Array, slack: float, work: Array, order: Array) -> bool:
    """Go from the `whole` face's weights to the nearest point, by holding some at 0: at first, `order[:count]`.

    This is the dual of Wolfe's method, and is quick where that is slow, with most archetypes in each mixture.
    """
    k = whole.shape[0]
    q, x, pushes, slopes, pivots, factor = 0, 1, 2, 3, 4, 5
    factored = 0
    for _ in range(3 * k):
        if 2 * count > k:
            break
        for a in range(0 if factored else k):
            value = whole[a, k]
            for b in range(k):
                value += whole[a, b] * work[q, b]
            work[x, a] = value
        for i in range(factored, count):
            a, line = order[i], np.uint64(factor + i)
            for b in range(k):
                work[line, b] = whole[a, b]
            for j in range(i):
                share = work[factor + j, a] / work[pivots, j]
                for b in range(k):
                    work[line, b] -= share * work[np.uint64(factor + j), b]
            work[pivots, i] = work[line, a]
            work[pushes, i] = push = -work[x, a] / work[line, a]
            for b in range(k):
                work[x, b] += push * work[line, b]
        factored, lowest, leaving, joining = count, -slack, -1, 0
        for i in range(count - 1, -1, -1):
            value = 0.0
            for j in range(i + 1, count):
                value += work[factor + i, order[j]] * work[slopes, j]
            work[slopes, i], work[x, order[i]] = work[pushes, i] - value / work[pivots, i], 0.0
            if work[slopes, i] < lowest:
                lowest, leaving = work[slopes, i], i
        for a in range(k):
            if work[x, a] < work[x, joining]:
                joining = a
        if leaving >= 0:
            order[leaving], count, factored = order[count - 1], count - 1, 0
        elif work[x, joining] < 0:
            order[count], count = joining, count + 1
        else:
            return work[x, joining] >= 0  # false for NaN
    return False


@entry(Matrix, Matrix, Matrix, float64)
def place(gram: Array, linear: Array, weights: Array, slack: float) -> None:
    """The nearest point in the archetypes' hull for every item, starting from `weights`.

    A shortcut is tried first, for few archetypes or for many. Wolfe's method takes the items that it fails on.
    """
    k, n = linear.shape
    unit, few = unit_of(gram, k), k <= MOST_TABULATED
    work, order, done = (
        np.zeros((k + 5, k)),
        np.zeros(k, np.int64),
        np.zeros(1 << k if few else 0, np.int64),
    )
    # First the map of the whole face, corner by corner. `k - k` is 0, which as a literal would compile callees twice.
    maps, here = np.empty(((1 << k if few else 3) * k, k + 1)), k - k
    for new in range(k if k <= MOST_INVERTED else 0):
        parent, here = here, ((2 << new) - 1 if few else 1 + new % 2) * k
        add_corner(new, parent, here, gram, unit, maps)
    whole, solved = maps[here : here + k], np.zeros(n, np.int64)
    independent, credit = here > 0 and whole[0, 0] == whole[0, 0], 8
    if few and (independent or slack > RIDGE):
        walk_faces(gram, linear, weights, unit, slack, maps, done, solved, np.empty((k + 1, n)))
    for i in range(n):
        if solved[i]:
            continue
        unused, total = k - k, 0.0
        for a in range(k):
            work[0, a], order[unused] = linear[a, i], a
            unused += weights[a, i] == 0
        if independent and not few and credit > 0:  # it is given up where it mostly fails
            # An item without weights starts with none held, and not with all k.
            solved[i] = hold_at_zero(unused % k, whole, slack / unit, work, order)
            credit += 1 if solved[i] else -1
        if not solved[i]:
            for a in range(k):
                work[1, a] = weights[a, i]
            nearest_in_hull(gram, k, unit, slack, work, order)
        for a in range(k):
            total += work[1, a]
        for a in range(k):
            weights[a, i] = work[1, a] / total


@entry(TargetsType, Matrix)
def row_terms(targets: Targets, profiles: Array) -> tuple[Array, Array]:
    """What `place` needs to find alpha for these profiles (Z gamma)."""
    weighted = weigh(profiles, targets.column_weights)
    probe = dots(weighted, targets.basis) if targets.basis.shape[0] else weighted
    return dots(weighted, profiles), mix(probe, targets.values) if targets.by_column else dots(
        probe, targets.values
    )


@entry(TargetsType, Matrix)
def summarise_rows(targets: Targets, alpha: Array) -> tuple[Array, Array]:
    """`alpha_gram` and `sums`."""
    weighted = weigh(alpha, targets.row_weights)
    sums = dots(weighted, targets.values) if targets.by_column else mix(weighted, targets.values)
    return dots(weighted, alpha), mix(sums, targets.basis) if targets.basis.shape[0] else sums


@entry(Matrix, Matrix, Matrix)
def column_terms(core: Array, alpha_gram: Array, sums: Array) -> tuple[Array, Array]:
    """What `place` needs to find gamma for this core (Z) and the alpha that was summarised."""
    columns = transposed(core)
    return dots(mix(columns, alpha_gram), columns), mix(columns, sums)


@inner
def move_archetypes(
    points: Array,
    allowed: Array,
    metric: Array,
    coupling: Array,
    descent: Array,
    weights: Array,
    places: Array,
) -> None:
    """Move each archetype in turn to its best place in the hull of the `allowed` points (d x n).

    Shifting `places` by D changes the loss by tr(D' coupling D metric) - 2 <descent, D>. A metric of one row
    is a diagonal. `descent`, `weights` and `places` are kept up to date.
    """
    d, n = points.shape
    k, room, choices = weights.shape[0], 0, 0
    for i in range(n):
        choices += allowed[i]
    if choices == 0:
        return
    for j in range(k):
        size = ADDITIONS
        for i in range(n):
            size += weights[j, i] > 0
        room = max(room, size)
    offsets, pressed, gram, force = (
        np.empty((room, d)),
        np.empty((room, d)),
        np.empty((room, room)),
        np.empty((1, d)),
    )
    work, order, members = (
        np.empty((room + 5, room)),
        np.zeros(room, np.int64),
        np.zeros(room, np.int64),
    )
    for j in range(k):
        mass = max(
            coupling[j, j], 1e-100
        )  # one that nothing uses must return to the hull all the same
        size = known = room - room  # a literal 0 would compile the callees twice
        for i in range(n):
            if weights[j, i] > 0:
                members[size] = i
                size += 1
            else:
                weights[j, i] = 0.0
        for additions in range(ADDITIONS + 1):
            for a in range(known, size):
                value = 0.0
                for t in range(d):
                    offsets[a, t] = points[t, members[a]] - places[j, t]
                    value += offsets[a, t] * descent[j, t]
                work[0, a], work[1, a] = value / mass, weights[j, members[a]]
                for t in range(d if metric.shape[0] == 1 else 0):
                    pressed[a, t] = metric[0, t] * offsets[a, t]
                for t in range(d if metric.shape[0] > 1 else 0):
                    value = 0.0
                    for s in range(d):
                        value += metric[t, s] * offsets[a, s]
                    pressed[a, t] = value
                for b in range(a + 1):
                    value = 0.0
                    for t in range(d):
                        value += pressed[a, t] * offsets[b, t]
                    gram[a, b] = gram[b, a] = value
            known = size
            nearest_in_hull(gram, size, unit_of(gram, size), TIES_LEFT, work, order)
            for t in range(d):
                force[0, t] = descent[j, t]
            for a in range(size):
                for t in range(d):
                    force[0, t] -= mass * work[1, a] * pressed[a, t]
            if additions == ADDITIONS:
                break
            scores, highest, joining = mix(force, points), -np.inf, -1
            for a in range(size):
                highest = max(highest, scores[0, members[a]])
            higher = 0
            for i in range(n):  # counting uses SIMD, and usually finds none
                higher += scores[0, i] > highest
            for i in range(n if higher else 0):
                if scores[0, i] > highest and allowed[i]:
                    highest, joining = scores[0, i], i
            if joining < 0:
                break
            members[size] = joining
            size += 1
        for a in range(size):
            weights[j, members[a]] = work[1, a]
            for t in range(d):
                places[j, t] += work[1, a] * offsets[a, t]
        for other in range(k):
            share = coupling[other, j] / mass if other != j else 0.0
            for t in range(d):
                descent[other, t] -= share * (descent[j, t] - force[0, t])
        for t in range(d):
            descent[j, t] = force[0, t]


@in_place
def subtract_from(pull: Array, descent: Array) -> None:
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


@in_place
def extrapolate(trial: Array, accepted: bool, momentum: float, kept: Array, ahead: Array) -> None:
    """Keep or drop a trial step, and set `ahead` beyond what is kept. It may leave the simplex until the next step."""
    for j in range(kept.shape[0]):
        for i in range(kept.shape[1]):
            kept[j, i], before = trial[j, i] if accepted else kept[j, i], kept[j, i]
            ahead[j, i] = kept[j, i] + momentum * (kept[j, i] - before)


@in_place
def judge(record: Array, rss: float, total: float, tol: float) -> tuple[bool, float]:
    """Whether to keep a step that ends at `rss`, and the momentum of the next."""
    gain, negligible = record[RSS] - rss, tol * abs(rss) + 1e-15 * total
    record[ITERATIONS] += 1
    if gain > 0:
        if max(gain, record[GAIN]) <= negligible or rss <= 1e-15 * total:
            record[STATUS] = SETTLED
        momentum = record[STREAK] / (record[STREAK] + 0.3)
        record[RSS], record[GAIN], record[STREAK] = rss, gain, record[STREAK] + 1
        return True, momentum
    if record[STREAK] <= 1:  # the step had no momentum to blame
        record[STATUS] = SETTLED
    record[STREAK] = 1
    return False, 0.0


@spliced
def step_both_sides(
    problem: Problem, alpha_gram: Array, sums: Array, beta: Array, theta: Array, gamma: Array
) -> tuple[Array, Array, float]:
    """Update gamma, beta and theta. Return the new profiles, `descent`, and the sum of squares explained."""
    k, (c, m), weights = beta.shape[0], theta.shape, problem.targets.column_weights
    blocks = weights.shape[0] // m
    # To the columns, V blocks look like kV row archetypes: row a's blocks follow each other.
    gram_by_block, sums_by_block = (
        repeated(alpha_gram, blocks, np.bool_(True)),
        sums.reshape((k * blocks, m)),
    )
    points = mix_few(repeated(theta, blocks, np.bool_(False)), problem.columns)
    core = dots(beta, points)
    core_by_block = core.reshape((k * blocks, c))
    gram, linear = column_terms(core_by_block, gram_by_block, sums_by_block)
    place(gram, linear, gamma, TIES_LEFT)

    weighted = weigh(gamma, weights)
    gamma_gram, pull = dots(weighted, gamma), dots(sums_by_block, weighted)
    descent, metric = (
        mix(gram_by_block, mix(core_by_block, gamma_gram)),
        repeated(gamma_gram, blocks, np.bool_(False)),
    )
    subtract_from(pull, descent)
    move_archetypes(
        points, problem.allowed_rows, metric, alpha_gram, descent.reshape(core.shape), beta, core
    )

    descent, core = transposed(descent), transposed(core_by_block)
    points = mix_few(beta, problem.rows).reshape((k * blocks, m))
    move_archetypes(
        points, problem.allowed_columns, gram_by_block, gamma_gram, descent, theta, core
    )
    descent, core = transposed(descent), transposed(core)
    return mix(core, gamma).reshape(sums.shape), descent, explained_by(core, pull, descent)


@spliced
def step_rows(
    problem: Problem, alpha_gram: Array, sums: Array, beta: Array
) -> tuple[Array, Array, float]:
    """The same in plain archetype analysis."""
    weights = problem.targets.column_weights
    profiles, pull = mix_few(beta, problem.rows), weigh(sums, weights)
    descent, metric = (
        weigh(mix(alpha_gram, profiles), weights),
        weights.reshape((1, weights.shape[0])),
    )
    subtract_from(pull, descent)
    move_archetypes(
        problem.columns, problem.allowed_rows, metric, alpha_gram, descent, beta, profiles
    )
    return profiles, descent, explained_by(profiles, pull, descent)


@entry(ProblemType, FitsType, int64, int64, float64, float64, int64, Matrix, Matrix)
def descend(
    problem: Problem,
    fits: Fits,
    s: int,
    steps: int,
    tol: float,
    bar: float,
    horizon: int,
    alpha_gram: Array,
    sums: Array,
) -> Array:
    """Take up to `steps` steps of fit s, giving up once `horizon` more at its pace would leave it above `bar`.

    If `sums` has rows, alpha was summarised elsewhere, for one step. Return the last `descent`.
    """
    record, ahead, beta, theta = (
        fits.record[s],
        fits.next_profiles[s],
        fits.next_beta[s],
        fits.next_theta[s],
    )
    summarised, descent = sums.shape[0] > 0, sums
    for _ in range(steps):
        if not summarised:
            gram, linear = row_terms(problem.targets, ahead)
            place(gram, linear, fits.alpha[s], TIES_LEFT)
            alpha_gram, sums = summarise_rows(problem.targets, fits.alpha[s])
        if theta.shape[0]:
            profiles, descent, explained = step_both_sides(
                problem, alpha_gram, sums, beta, theta, fits.gamma[s]
            )
        else:
            profiles, descent, explained = step_rows(problem, alpha_gram, sums, beta)
        pace = record[GAIN]
        accepted, momentum = judge(record, problem.total - explained, problem.total, tol)
        extrapolate(beta, accepted, momentum, fits.beta[s], beta)
        extrapolate(theta, accepted, momentum, fits.theta[s], theta)
        extrapolate(profiles, accepted, momentum, fits.profiles[s], ahead)
        if record[STATUS] == RUNNING and record[RSS] - horizon * max(pace, record[GAIN]) > bar:
            record[STATUS] = HOPELESS
        if record[STATUS] != RUNNING:
            break
    return descent
