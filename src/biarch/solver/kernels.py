"""The compiled descent. One file, because numba's cache misses edits to a callee in another.

Weights are stored as (archetypes x items) on both sides, so `alpha` and `theta` are the transposes
of the model's. Plain loops stand where array expressions would take seconds longer to compile.
"""

import numpy as np
from numba import boolean, float64, int64, types

from biarch.solver.compiling import entry, inner
from biarch.solver.state import DAMPING, GAIN, ITERATIONS, RSS, STATUS, STREAK, Fits, Problem, Status, Targets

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
    out = np.zeros((left.shape[0], last + 1))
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
    out = np.zeros(rows.shape)
    for i in range(rows.shape[0]):
        for t in range(rows.shape[1]):
            out[i, t] = rows[i, t] * weights[t]
    return out


@inner
def combine(out: Array, a: float, first: Array, b: float, second: Array) -> Array:
    for i in range(out.shape[0]):
        for t in range(out.shape[1]):
            out[i, t] = a * first[i, t] + b * second[i, t]
    return out


@inner
def copied(rows: Array) -> Array:
    return combine(np.zeros(rows.shape), 1.0, rows, 0.0, rows)


@inner
def transposed(rows: Array) -> Array:
    out = np.zeros((rows.shape[1], rows.shape[0]))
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
        if lowest >= level - slack:
            break
        order[count] = joining
        count += 1


@inner
def tabulate_faces(gram: Array, unit: float) -> Array:
    """For each face (a bit mask), the affine map from q to its corners' weights and the others' slopes.

    A block of k rows belongs to each face. NaN marks a face with dependent corners.
    """
    k = gram.shape[0]
    maps, change = np.zeros((k << k, k + 1)), np.zeros((1, k))
    for face in range(1, 1 << k):
        new = 0
        while not face >> new & 1:
            new += 1
        here, parent = face * k, (face ^ 1 << new) * k
        if parent == 0:
            for a in range(k):
                maps[here + a, a] -= unit
                maps[here + a, new] += unit
                maps[here + a, k] = 1.0 if a == new else (gram[a, new] - gram[new, new]) * unit - RIDGE
            continue
        for a in range(k):
            value = -maps[parent + a, k] + (RIDGE if a == new else 0.0)
            for b in range(k):
                value -= maps[parent + a, b] * gram[new, b]
            change[0, a] = value
        pivot = -1 / change[0, new] if change[0, new] > DEPENDENT else np.nan
        for a in range(k):
            keep, share = (0.0, pivot) if a == new else (1.0, pivot * change[0, a])
            for b in range(k + 1):
                maps[here + a, b] = keep * maps[parent + a, b] + share * maps[parent + new, b]
    return maps


@inner
def place_all(gram: Array, linear: Array, lost: Array, weights: Array, slack: float) -> None:
    """The nearest point in the archetypes' hull for every item, starting from `weights`.

    `lost[i]` is what item i's gaps take from `gram`, flattened. It has no rows if there are no gaps.
    """
    k, n = linear.shape
    unit = unit_of(gram, k)
    work, order, own = np.zeros((k + 5, k)), np.zeros(k, np.int64), np.zeros((k, k))
    tabulated = k <= MOST_TABULATED and 1 << k <= 2 * n
    maps = tabulate_faces(gram, unit) if tabulated else own
    whole = (1 << k) - 1 if tabulated else 0
    independent = tabulated and maps[whole * k, 0] == maps[whole * k, 0]
    tabulated = independent or (tabulated and slack > RIDGE)
    for i in range(n):
        has_gaps = False
        if lost.shape[0]:
            for a in range(k):
                has_gaps |= lost[i, a * k + a] > 0
        solved = False
        if tabulated and not has_gaps:
            face = 0
            for a in range(k):
                work[0, a] = linear[a, i]
                face |= (weights[a, i] > 0) << a
            face = face if face else whole if independent else 1
            for _ in range(2 * k):
                lowest, flip, total = 0.0, -1, 0.0
                for a in range(k):
                    value = maps[face * k + a, k]
                    for b in range(k):
                        value += maps[face * k + a, b] * work[0, b]
                    inside = face >> a & 1
                    work[1, a] = value * inside
                    total += value * inside
                    value += slack * (1 - inside)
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
            if has_gaps:
                nearest_in_hull(own, k, unit, slack, work, order)
            else:
                nearest_in_hull(gram, k, unit, slack, work, order)
            for a in range(k):
                weights[a, i] = work[1, a]


@inner
def outer_products(rows: Array, weights: Array) -> Array:
    """Row t is weights[t] times the outer product of column t with itself, flattened."""
    k = rows.shape[0]
    out = np.zeros((rows.shape[1], k * k))
    for t in range(rows.shape[1]):
        for a in range(k):
            for b in range(k):
                out[t, a * k + b] = weights[t] * rows[a, t] * rows[b, t]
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


@entry(TargetsType, Matrix, Matrix, float64)
def place_rows(targets: Targets, profiles: Array, alpha: Array, slack: float) -> None:
    """The best alpha for these profiles (Z gamma)."""
    weighted = weigh(profiles, targets.column_weights)
    probe = dots(weighted, targets.basis) if targets.basis.shape[0] else weighted
    linear = mix(probe, targets.values) if targets.by_column else dots(probe, targets.values)
    n, k = alpha.shape[1], alpha.shape[0]
    lost = np.zeros((n if targets.gap_columns.shape[0] else 0, k * k))
    if lost.shape[0]:
        each = outer_products(profiles, targets.column_weights)
        for i in range(n):
            for gap in range(targets.gap_starts[i], targets.gap_starts[i + 1]):
                t = targets.gap_columns[gap]
                for a in range(k * k):
                    lost[i, a] += each[t, a]
    place_all(dots(weighted, profiles), linear, lost, alpha, slack)


@entry(TargetsType, Matrix)
def summarise_rows(targets: Targets, alpha: Array) -> tuple[Array, Array, Array]:
    """All that the other blocks need from the data: alpha'alpha, alpha'X, and what gaps take from the first."""
    weighted = weigh(alpha, targets.row_weights)
    sums = dots(weighted, targets.values) if targets.by_column else mix(weighted, targets.values)
    if targets.basis.shape[0]:
        sums = mix(sums, targets.basis)
    n, k = alpha.shape[1], alpha.shape[0]
    lost = np.zeros((sums.shape[1] if targets.gap_columns.shape[0] else 0, k * k))
    if lost.shape[0]:
        each = outer_products(alpha, targets.row_weights)
        for i in range(n):
            for gap in range(targets.gap_starts[i], targets.gap_starts[i + 1]):
                t = targets.gap_columns[gap]
                for a in range(k * k):
                    lost[t, a] += each[i, a]
    return dots(weighted, alpha), sums, lost


@entry(Matrix, Matrix, Matrix, Matrix, Matrix, float64)
def place_columns(core: Array, usage: Array, sums: Array, lost: Array, gamma: Array, slack: float) -> None:
    """The best gamma for this core (Z) and the alpha that was summarised."""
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
    place_all(dots(mix(columns, usage), columns), mix(columns, sums), lost_here, gamma, slack)


@inner
def move_archetypes(
    points: Array, allowed: Array, metric: Array, usage: Array, pull: Array, weights: Array, places: Array
) -> None:
    """Move each archetype in turn to its best place in the hull of `points` (d x n).

    Shifting `places` by D changes the loss by tr(D' usage D metric) - 2 <pull, D>. A metric of one row
    is a diagonal. `pull`, `weights` and `places` are kept up to date.
    """
    d, n = points.shape
    k = weights.shape[0]
    members, force = np.zeros(n + ADDITIONS, np.int64), np.zeros((1, d))
    for j in range(k):
        mass = usage[j, j]
        if mass <= 0:
            continue
        size = 0
        for i in range(n):
            if weights[j, i] > 0:
                members[size] = i
                size += 1
        room = size + ADDITIONS
        offsets, pressed, gram = np.zeros((room, d)), np.zeros((room, d)), np.zeros((room, room))
        work, order, known = np.zeros((room + 5, room)), np.zeros(room, np.int64), 0
        while True:
            for a in range(known, size):
                work[1, a] = weights[j, members[a]]
                for t in range(d):
                    offsets[a, t] = points[t, members[a]] - places[j, t]
                    work[0, a] += offsets[a, t] * pull[j, t] / mass
                for t in range(d):
                    if metric.shape[0] == 1:
                        pressed[a, t] = metric[0, t] * offsets[a, t]
                    else:
                        for s in range(d):
                            pressed[a, t] += metric[t, s] * offsets[a, s]
                for b in range(a + 1):
                    value = 0.0
                    for t in range(d):
                        value += pressed[a, t] * offsets[b, t]
                    gram[a, b] = gram[b, a] = value
            known = size
            unit = unit_of(gram, size)
            nearest_in_hull(gram, size, unit, TIES_LEFT, work, order)
            for t in range(d):
                force[0, t] = pull[j, t]
            for a in range(size):
                for t in range(d):
                    force[0, t] -= mass * work[1, a] * pressed[a, t]
            if size == room:
                break
            scores = mix(force, points)
            best = members[0]
            for a in range(size):
                best = members[a] if scores[0, members[a]] > scores[0, best] else best
            highest, joining = scores[0, best], -1
            for i in range(n):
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
            for t in range(d):
                pull[other, t] -= usage[other, j] / mass * (pull[j, t] - force[0, t]) if other != j else 0.0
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
def carry(kept: Array, trial: Array, accepted: bool, momentum: float) -> None:
    """Keep or drop a trial step. Then set `trial` ahead of what is kept, as far as the simplex allows."""
    for j in range(kept.shape[0]):
        reach = momentum
        for i in range(kept.shape[1]):
            if trial[j, i] + reach * (trial[j, i] - kept[j, i]) < 0:
                reach = trial[j, i] / (kept[j, i] - trial[j, i])
        for i in range(kept.shape[1]):
            new = trial[j, i] if accepted else kept[j, i]
            trial[j, i], kept[j, i] = max(new + reach * (new - kept[j, i]), 0.0), new


@entry(ProblemType, FitsType, int64, Matrix, Matrix, Matrix, float64)
def advance(
    problem: Problem, fits: Fits, s: int, usage: Array, sums: Array, lost: Array, tol: float
) -> Array:
    """Given a summary of a new alpha, update the other blocks of fit s, and keep them if the RSS falls.

    Return the direction, over the columns, in which each curve archetype would still like to move.
    """
    row_weights, weights = problem.targets.row_weights, problem.targets.column_weights
    beta, theta, gamma, record = fits.beta_lead[s], fits.theta_lead[s], copied(fits.gamma[s]), fits.record[s]
    k, m = sums.shape

    # With gaps, the curvature differs from column to column. Its mean serves, damped if a step fails.
    stiffness, span = copied(usage), 0.0
    for t in range(lost.shape[0]):
        span += weights[t]
    for t in range(lost.shape[0]):
        for a in range(k):
            for b in range(k if lost[t, a * k + a] > 0 else 0):
                stiffness[a, b] -= lost[t, a * k + b] * (weights[t] / span)
    combine(stiffness, 1.0 + record[DAMPING], stiffness, 0.0, stiffness)

    profiles = mix(beta, problem.rows)
    if theta.shape[0] == 0:
        pull, _ = shortfall(profiles, usage, sums, lost, weights)
        metric = np.zeros((1, m))
        for t in range(m):
            metric[0, t] = weights[t]
        if problem.move_rows:
            move_archetypes(problem.columns, row_weights, metric, stiffness, pull, beta, profiles)
    else:
        core = dots(profiles, theta)
        place_columns(core, usage, sums, lost, gamma, TIES_LEFT)
        pull = dots(shortfall(mix(core, gamma), usage, sums, lost, weights)[0], gamma)
        metric = dots(weigh(gamma, weights), gamma)
        if problem.move_rows:
            move_archetypes(mix(theta, problem.columns), row_weights, metric, stiffness, pull, beta, core)
        if problem.move_columns:
            pull, core = transposed(pull), transposed(core)
            move_archetypes(mix(beta, problem.rows), weights, stiffness, metric, pull, theta, core)
            pull, core = transposed(pull), transposed(core)
        profiles, pull = mix(core, gamma), mix(pull, theta)

    rss = problem.total - shortfall(profiles, usage, sums, lost, weights)[1]
    gain, negligible = record[RSS] - rss, tol * abs(rss) + 1e-14 * problem.total
    record[ITERATIONS] += 1
    momentum = 0.0
    if gain > 0:
        if max(gain, record[GAIN]) <= negligible or rss <= 1e-14 * problem.total:
            record[STATUS] = SETTLED
        momentum = record[STREAK] / (record[STREAK] + 1.5)
        record[RSS], record[GAIN], record[STREAK] = rss, gain, record[STREAK] + 1
        combine(fits.gamma[s], 1.0, gamma, 0.0, gamma)
    else:
        if record[STREAK] <= 1:  # the step had no momentum to blame
            if lost.shape[0] == 0 or gain >= -negligible or record[DAMPING] > 1000:
                record[STATUS] = SETTLED
            record[DAMPING] = 2 * record[DAMPING] + 1
        record[STREAK] = 1
        profiles = fits.profiles[s]
    carry(fits.beta[s], beta, gain > 0, momentum)
    carry(fits.theta[s], theta, gain > 0, momentum)
    combine(fits.lead[s], 1 + momentum, profiles, -momentum, fits.profiles[s])
    combine(fits.profiles[s], 1.0, profiles, 0.0, profiles)
    return pull


@entry(ProblemType, FitsType, int64, int64, float64, float64, float64)
def descend(problem: Problem, fits: Fits, s: int, steps: int, tol: float, bar: float, horizon: float) -> None:
    """Take up to `steps` steps. Give up if `horizon` more at the present pace would not get below `bar`."""
    record, alpha = fits.record[s], fits.alpha[s]
    for _ in range(steps):
        if record[STATUS] != RUNNING:
            break
        pace = record[GAIN]
        place_rows(problem.targets, fits.lead[s], alpha, TIES_LEFT)
        usage, sums, lost = summarise_rows(problem.targets, alpha)
        advance(problem, fits, s, usage, sums, lost, tol)
        if record[STATUS] == RUNNING and record[RSS] - horizon * max(pace, record[GAIN]) > bar:
            record[STATUS] = HOPELESS
