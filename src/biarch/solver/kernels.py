"""The compiled descent. One file, because numba's cache misses edits to a callee in another.

Weights are stored as (archetypes x items) on both sides, so `alpha` and `theta` are the transposes
of the model's. Plain loops stand where array expressions would take seconds longer to compile.
"""

import numpy as np
from numba import boolean, float64, int64, types

from biarch.solver.compiling import entry, inner
from biarch.solver.state import (
    DAMPING,
    GAIN,
    HORIZON,
    ITERATIONS,
    RSS,
    STATUS,
    STREAK,
    Fits,
    Problem,
    Status,
    Targets,
)

Array = np.ndarray
Vector, Matrix, Stack, Indices = float64[::1], float64[:, ::1], float64[:, :, ::1], int64[::1]
TargetsType = types.NamedTuple((Matrix, boolean, Matrix, Indices, Indices, Vector, Vector), Targets)
ProblemType = types.NamedTuple((TargetsType, Matrix, Matrix, float64, boolean, boolean), Problem)
FitsType = types.NamedTuple((*[Stack] * 8, Matrix), Fits)

# The ridge picks the least-norm weights among equally good ones, but only when the slack is below it.
RIDGE = 1e-10
TIES_BROKEN = 1e-15
TIES_LEFT = 1e-9
DEPENDENT = 1e-7  # a face whose corners are this close to dependent is left to the careful solver
MOST_TABULATED = 10
ADDITIONS = 3  # points that may join one archetype in one step
NO_SUMMARY = (np.zeros((0, 0)),) * 3
RUNNING, SETTLED, HOPELESS = int(Status.RUNNING), int(Status.SETTLED), int(Status.HOPELESS)


@inner
def mix(weights: Array, rows: Array) -> Array:
    """weights @ rows, four rows at a time, skipping zero weights."""
    last = rows.shape[0] - 1
    out = np.zeros((weights.shape[0], rows.shape[1]))
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for i in range(weights.shape[0]):
            wa, wb = weights[i, a], weights[i, b] if b > a else 0.0
            wc, wd = weights[i, c] if c > b else 0.0, weights[i, d] if d > c else 0.0
            if abs(wa) + abs(wb) + abs(wc) + abs(wd) > 0:
                for t in range(rows.shape[1]):
                    out[i, t] += wa * rows[a, t] + wb * rows[b, t] + wc * rows[c, t] + wd * rows[d, t]
    return out


@inner
def dots(left: Array, rows: Array) -> Array:
    """left @ rows.T, four rows at a time. BLAS is slower at these thin shapes."""
    last = rows.shape[0] - 1
    out = np.empty((left.shape[0], last + 1))
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for i in range(left.shape[0]):
            sa = sb = sc = sd = 0.0
            for t in range(rows.shape[1]):
                sa += left[i, t] * rows[a, t]
                sb += left[i, t] * rows[b, t]
                sc += left[i, t] * rows[c, t]
                sd += left[i, t] * rows[d, t]
            out[i, a], out[i, b], out[i, c], out[i, d] = sa, sb, sc, sd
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
def unit_of(gram: Array, size: int) -> float:
    """The factor that gives the points a spread of about 1, so that tolerances are relative."""
    trace = total = 0.0
    for a in range(size):
        trace += gram[a, a]
        for b in range(size):
            total += gram[a, b]
    spread = (1.0001 * trace - total / size) / size
    return 1 / spread if spread > 1e-300 else 0.0


@inner
def nearest_in_hull(gram: Array, size: int, unit: float, slack: float, work: Array, order: Array) -> None:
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
        step, leaving = 1.0, -1
        for i in range(count - 1, -1, -1):
            value = work[u, i] - (uv - 1) / vv * work[v, i]
            for t in range(i + 1, count):
                value -= work[factor + t, i] * work[y, t]
            work[y, i] = value = value * work[factor + i, i] if count > 1 else 1.0
            now = work[x, order[i]]
            if value <= 0 and now <= step * (now - value):
                step, leaving = now / (now - value) if now > 0 else 0.0, i
        if leaving == count - 1 and step == 0:
            break  # the point that just joined cannot help: what is left is rounding
        total = 0.0
        for i in range(count):
            a = order[i]
            work[x, a] = 0.0 if i == leaving else max(work[x, a] + step * (work[y, i] - work[x, a]), 1e-300)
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


@inner
def tabulate(face: int, gram: Array, unit: float, maps: Array, done: Array) -> None:
    """Work out the affine map from q to the weights of a face's corners and the slopes of the other points.

    A face is a bit mask, and owns k rows of `maps`. It is built from the face without its lowest corner.
    NaN marks a face whose corners are dependent. The rows of face 0 are scratch.
    """
    k, grown = gram.shape[0], 0
    for new in range(k - 1, -1, -1):
        parent, grown = grown * k, grown | face & 1 << new
        here = grown * k
        if here == parent or done[grown]:
            continue
        done[grown] = 1
        if parent == 0:
            for a in range(k):
                for b in range(k):
                    maps[here + a, b] = unit * ((b == new) - (b == a))
                maps[here + a, k] = 1.0 if a == new else (gram[a, new] - gram[new, new]) * unit - RIDGE
            continue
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


@entry(Matrix, Matrix, Matrix, Matrix, float64)
def place(gram: Array, linear: Array, lost: Array, weights: Array, slack: float) -> None:
    """The nearest point in the archetypes' hull for every item, starting from `weights`.

    `lost[i]` is what item i's gaps take from `gram`, flattened. It has no rows if there are no gaps.
    Items on one face share its map, and walk from face to face. Wolfe's method takes the rest.
    """
    k, n = linear.shape
    unit = unit_of(gram, k)
    work, order, own = np.zeros((k + 5, k)), np.zeros(k, np.int64), np.zeros((k, k))
    whole = (1 << k) - 1 if k <= MOST_TABULATED else 0
    maps, done = np.empty(((whole + 1) * k, k + 1)), np.zeros(whole + 1, np.int64)
    tabulate(whole, gram, unit, maps, done)
    independent = whole > 0 and maps[whole * k, 0] == maps[whole * k, 0]
    tabulated = independent or (whole > 0 and slack > RIDGE)
    for i in range(n):
        has_gaps = solved = False
        for a in range(k if lost.shape[0] else 0):
            has_gaps |= lost[i, a * k + a] > 0
        if tabulated and not has_gaps:
            face = 0
            for a in range(k):
                work[0, a] = linear[a, i]
                face |= (weights[a, i] > 0) << a
            face = face if face else whole if independent else 1
            for _ in range(2 * k):
                if not done[face]:
                    tabulate(face, gram, unit, maps, done)
                lowest, flip, total = 0.0, -1, 0.0
                for a in range(k):
                    line = np.uint64(face * k + a)  # unsigned, to spare the check for a negative index
                    value = maps[line, np.uint64(k)]
                    for b in range(k):
                        value += maps[line, b] * work[0, b]
                    inside = float(face >> a & 1)
                    work[1, a] = value * inside
                    total += value * inside
                    value += slack - slack * inside
                    if value < lowest:
                        lowest, flip = value, a
                if flip < 0:
                    solved = total > 0  # false for NaN
                    for a in range(k if solved else 0):
                        weights[a, i] = work[1, a] * (1 / total)
                    break
                face ^= 1 << flip
        if not solved:
            for a in range(k):
                work[0, a], work[1, a] = linear[a, i], weights[a, i]
                for b in range(k if has_gaps else 0):
                    own[a, b] = gram[a, b] - lost[i, a * k + b]
            nearest_in_hull(own if has_gaps else gram, k, unit, slack, work, order)
            for a in range(k):
                weights[a, i] = work[1, a]


@inner
def lost_to_gaps(targets: Targets, vectors: Array, weights: Array, count: int, per_row: bool) -> Array:
    """For each of `count` rows, or columns, the sum over its gaps of the other side's weighted outer products."""
    k, gaps = vectors.shape[0], targets.gap_columns
    out = np.zeros((count if gaps.shape[0] else 0, k * k))
    each = np.empty((vectors.shape[1] if gaps.shape[0] else 0, k * k))
    for t in range(each.shape[0]):
        for a in range(k):
            for b in range(k):
                each[t, a * k + b] = weights[t] * vectors[a, t] * vectors[b, t]
    for i in range(targets.gap_starts.shape[0] - 1):
        for gap in range(targets.gap_starts[i], targets.gap_starts[i + 1]):
            line, other = (i, gaps[gap]) if per_row else (gaps[gap], i)
            for a in range(k * k):
                out[line, a] += each[other, a]
    return out


@entry(Matrix)
def extract_gaps(values: Array) -> tuple[Array, Array]:
    """Zero the NaNs. Return where each row's gaps start, and their columns."""
    n, m = values.shape
    starts, columns, count = np.zeros(n + 1, np.int64), np.empty(n * m + 1, np.int64), 0
    for i in range(n):
        for t in range(m):
            value = values[i, t]
            columns[count] = t
            count += value != value
            values[i, t] = value if value == value else 0.0
        starts[i + 1] = count
    return starts, columns[:count]


@entry(TargetsType, Matrix)
def row_terms(targets: Targets, profiles: Array) -> tuple[Array, Array, Array]:
    """What `place` needs to find alpha for these profiles (Z gamma)."""
    weighted = weigh(profiles, targets.column_weights)
    probe = dots(weighted, targets.basis) if targets.basis.shape[0] else weighted
    linear = mix(probe, targets.values) if targets.by_column else dots(probe, targets.values)
    lost = lost_to_gaps(targets, profiles, targets.column_weights, linear.shape[1], boolean(True))
    return dots(weighted, profiles), linear, lost


@entry(TargetsType, Matrix)
def summarise_rows(targets: Targets, alpha: Array) -> tuple[Array, Array, Array]:
    """All that the other blocks need from the data: alpha'alpha, alpha'X, and what gaps take from the first."""
    weighted = weigh(alpha, targets.row_weights)
    sums = dots(weighted, targets.values) if targets.by_column else mix(weighted, targets.values)
    if targets.basis.shape[0]:
        sums = mix(sums, targets.basis)
    lost = lost_to_gaps(targets, alpha, targets.row_weights, sums.shape[1], boolean(False))
    return dots(weighted, alpha), sums, lost


@entry(Matrix, Matrix, Matrix, Matrix)
def column_terms(core: Array, usage: Array, sums: Array, lost: Array) -> tuple[Array, Array, Array]:
    """What `place` needs to find gamma for this core (Z) and the alpha that was summarised."""
    k, c = core.shape
    columns, half = transposed(core), np.zeros((1, k))
    lost_here = np.zeros((lost.shape[0], c * c))
    for t in range(lost.shape[0]):
        has_gaps = False
        for a in range(k):
            has_gaps |= lost[t, a * k + a] > 0
        for e in range(c if has_gaps else 0):
            for a in range(k):
                value = 0.0
                for b in range(k):
                    value += lost[t, a * k + b] * columns[e, b]
                half[0, a] = value
            for f in range(e + 1):
                value = 0.0
                for a in range(k):
                    value += half[0, a] * columns[f, a]
                lost_here[t, e * c + f] = lost_here[t, f * c + e] = value
    return dots(mix(columns, usage), columns), mix(columns, sums), lost_here


@inner
def move_archetypes(
    points: Array, allowed: Array, metric: Array, usage: Array, pull: Array, weights: Array, places: Array
) -> None:
    """Move each archetype in turn to its best place in the hull of `points` (d x n).

    Shifting `places` by D changes the loss by tr(D' usage D metric) - 2 <pull, D>. A metric of one row
    is a diagonal. `pull`, `weights` and `places` are kept up to date.
    """
    d, n = points.shape
    k, room = weights.shape[0], 0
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
    work, order, members = np.empty((room + 5, room)), np.zeros(room, np.int64), np.zeros(room, np.int64)
    for j in range(k):
        mass = usage[j, j]
        if not mass > 0:
            continue
        size = known = room - room  # a literal 0 would compile the callees twice
        for i in range(n):
            if weights[j, i] > 0:
                members[size] = i
                size += 1
        for additions in range(ADDITIONS + 1):
            for a in range(known, size):
                value = 0.0
                for t in range(d):
                    offsets[a, t] = points[t, members[a]] - places[j, t]
                    value += offsets[a, t] * pull[j, t]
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
                force[0, t] = pull[j, t]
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
                if scores[0, i] > highest and allowed[i] > 0:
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
            share = usage[other, j] / mass if other != j else 0.0
            for t in range(d):
                pull[other, t] -= share * (pull[j, t] - force[0, t])
        for t in range(d):
            pull[j, t] = force[0, t]


@inner
def shortfall(profiles: Array, usage: Array, sums: Array, lost: Array, weights: Array) -> tuple[Array, float]:
    """alpha' times the weighted residuals, and the sum of squares that the fit explains."""
    k, m = profiles.shape
    out = mix(usage, profiles)
    for t in range(lost.shape[0]):
        for a in range(k):
            for b in range(k if lost[t, a * k + a] > 0 else 0):
                out[a, t] -= lost[t, a * k + b] * profiles[b, t]
    explained = 0.0
    for a in range(k):
        for t in range(m):
            out[a, t] = (sums[a, t] - out[a, t]) * weights[t]
            explained += (out[a, t] + sums[a, t] * weights[t]) * profiles[a, t]
    return out, explained


@inner
def carry(kept: Array, trial: Array, accepted: bool, momentum: float, on_simplex: bool) -> None:
    """Keep or drop a trial step. Then set `trial` ahead of what is kept, as far as the simplex allows."""
    for j in range(kept.shape[0]):
        reach, crossing = momentum, 0
        for i in range(kept.shape[1] if on_simplex else 0):
            crossing += trial[j, i] + reach * (trial[j, i] - kept[j, i]) < 0
        for i in range(kept.shape[1] if crossing else 0):
            if trial[j, i] + reach * (trial[j, i] - kept[j, i]) < 0:
                reach = trial[j, i] / (kept[j, i] - trial[j, i])
        floor = 0.0 if on_simplex else -np.inf
        for i in range(kept.shape[1]):
            new = trial[j, i] if accepted else kept[j, i]
            trial[j, i], kept[j, i] = max(new + reach * (new - kept[j, i]), floor), new


@inner
def mean_usage(usage: Array, lost: Array, weights: Array, damping: float) -> Array:
    """With gaps, the curvature differs from column to column. Its mean serves, damped if a step fails."""
    k, span = usage.shape[0], 0.0
    for t in range(lost.shape[0]):
        span += weights[t]
    out = np.empty((k, k))
    for a in range(k):
        for b in range(k):
            value = 0.0
            for t in range(lost.shape[0]):
                value += lost[t, a * k + b] * weights[t]
            out[a, b] = (1 + damping) * (usage[a, b] - (value / span if span else 0.0))
    return out


@inner
def judge(record: Array, rss: float, total: float, tol: float, has_gaps: bool) -> tuple[bool, float]:
    """Whether to keep a step that ends at `rss`, and the momentum of the next."""
    gain, negligible = record[RSS] - rss, tol * abs(rss) + 1e-14 * total
    record[ITERATIONS] += 1
    if gain > 0:
        if max(gain, record[GAIN]) <= negligible or rss <= 1e-14 * total:
            record[STATUS] = SETTLED
        momentum = record[STREAK] / (record[STREAK] + 1.5)
        record[RSS], record[GAIN], record[STREAK] = rss, gain, record[STREAK] + 1
        return True, momentum
    if record[STREAK] <= 1:  # the step had no momentum to blame
        if has_gaps and gain < -negligible and record[DAMPING] < 1e6:
            record[DAMPING] = 2 * record[DAMPING] + 1
        else:
            record[STATUS] = SETTLED
    record[STREAK] = 1
    return False, 0.0


@entry(ProblemType, FitsType, int64, int64, float64, float64, types.UniTuple(Matrix, 3))
def descend(
    problem: Problem,
    fits: Fits,
    s: int,
    steps: int,
    tol: float,
    bar: float,
    summary: tuple[Array, Array, Array],
) -> Array:
    """Take up to `steps` steps of fit s, giving up once its pace cannot bring it below `bar`.

    A step updates alpha, gamma, beta and theta, and is kept only if the RSS falls. If the rows are elsewhere,
    `summary` brings their `summarise_rows`. The result is then the direction, over the columns, in which each
    curve archetype would still like to move.
    """
    targets, record, lead = problem.targets, fits.record[s], fits.lead[s]
    alpha, beta, theta, gamma = fits.alpha[s], fits.beta_lead[s], fits.theta_lead[s], fits.gamma[s]
    weights, two_sided, pull = targets.column_weights, theta.shape[0] > 0, lead
    usage, sums, lost = summary
    for _ in range(steps):
        if not summary[0].shape[0]:
            gram, linear, taken = row_terms(targets, lead)
            place(gram, linear, taken, alpha, TIES_LEFT)
            usage, sums, lost = summarise_rows(targets, alpha)
        stiffness = mean_usage(usage, lost, weights, record[DAMPING])
        profiles = core = mix(beta, problem.rows)
        if two_sided:
            core = dots(profiles, theta)
            gram, linear, taken = column_terms(core, usage, sums, lost)
            place(gram, linear, taken, gamma, TIES_LEFT)
            pull = dots(shortfall(mix(core, gamma), usage, sums, lost, weights)[0], gamma)
            points, metric = mix(theta, problem.columns), dots(weigh(gamma, weights), gamma)
        else:
            pull = shortfall(profiles, usage, sums, lost, weights)[0]
            points, metric = problem.columns, np.empty((1, weights.shape[0]))
            for t in range(weights.shape[0]):
                metric[0, t] = weights[t]
        if problem.move_rows:
            move_archetypes(points, targets.row_weights, metric, stiffness, pull, beta, core)
        if two_sided and problem.move_columns:  # the same step, on the transpose
            pull, core = transposed(pull), transposed(core)
            move_archetypes(mix(beta, problem.rows), weights, stiffness, metric, pull, theta, core)
            pull, core = transposed(pull), transposed(core)
        if two_sided:
            profiles = mix(core, gamma)
            pull = mix(pull, theta) if summary[0].shape[0] else pull

        pace, rss = record[GAIN], problem.total - shortfall(profiles, usage, sums, lost, weights)[1]
        accepted, momentum = judge(record, rss, problem.total, tol, lost.shape[0] > 0)
        for a in range(lead.shape[0]):
            for t in range(lead.shape[1]):
                lead[a, t] = profiles[a, t]
        carry(fits.beta[s], beta, accepted, momentum, boolean(True))
        carry(fits.theta[s], theta, accepted, momentum, boolean(True))
        carry(fits.profiles[s], lead, accepted, momentum, boolean(False))
        if record[STATUS] == RUNNING and record[RSS] - record[HORIZON] * max(pace, record[GAIN]) > bar:
            record[STATUS] = HOPELESS
        if record[STATUS] != RUNNING:
            break
    return pull
