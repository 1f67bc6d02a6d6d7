"""The loops of `benchmarks/kernels`, written for Numba. Each takes the arguments of its original.

They are as a careful user would write them: in memory order, with `prange` wherever iterations are independent, and
with what Loopwright allows itself: fused multiply-adds and no test for division by zero.
"""

import math

import numba
import numpy
from numba import prange

jit = numba.njit(parallel=numba.config.NUMBA_NUM_THREADS > 1, fastmath={"contract"}, error_model="numpy")
serial = numba.njit(fastmath={"contract"}, error_model="numpy")


@serial
def align(n, m, read, reference, gap, score):
    for j in range(m + 1):
        score[0, j] = -gap * j
    for i in range(1, n + 1):
        score[i, 0] = -gap * i
        for j in range(1, m + 1):
            paired = score[i - 1, j - 1] + (3 if read[i - 1] == reference[j - 1] else -2)
            score[i, j] = max(paired, max(score[i - 1, j], score[i, j - 1]) - gap)


@jit
def assign(n, k, dims, point, centre, nearest):
    for p in prange(n):
        best, chosen = numpy.float32(1e30), 0
        for c in range(k):
            distance = numpy.float32(0)
            for d in range(dims):
                distance += (point[p, d] - centre[c, d]) * (point[p, d] - centre[c, d])
            if distance < best:
                best, chosen = distance, c
        nearest[p] = chosen


@jit
def convolve(outs, ins, h, w, window, image, weight, bias, result):
    for o in prange(outs):
        for y in range(h):
            for x in range(w):
                total = bias[o]
                for c in range(ins):
                    for dy in range(window):
                        for dx in range(window):
                            total += weight[o, c, dy, dx] * image[c, y + dy, x + dx]
                result[o, y, x] = max(total, 0.0)


@jit
def propagate(m, n, f, c, q, work, p):
    for i in prange(m):
        work[i] = 0.0
        for k in range(n):
            for j in range(n):
                work[i, j] += f[i, k] * c[k, j]
    for i in prange(m):
        for j in range(m):
            total = q[i, j]
            for k in range(n):
                total += work[i, k] * f[j, k]
            p[i, j] = total


@jit
def draw(height, width, limit, counts):
    for row in prange(height):
        for column in range(width):
            cr, ci, zr, zi, count = -2.0 + 2.6 * column / width, -1.2 + 2.4 * row / height, 0.0, 0.0, 0
            while count < limit and zr * zr + zi * zi < 4.0:
                zr, zi, count = zr * zr - zi * zi + cr, 2 * zr * zi + ci, count + 1
            counts[row, column] = count


@jit
def filter(length, taps, signal, response, filtered):
    for t in prange(length):
        total = numpy.float32(0)
        for k in range(taps):
            total += response[k] * signal[t + k]
        filtered[t] = total


@jit
def accelerate(n, x, y, z, mass, ax, ay, az):
    for i in prange(n):
        sx = sy = sz = 0.0
        for j in range(n):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            squared = dx * dx + dy * dy + dz * dz + 0.01
            pull = mass[j] / (squared * math.sqrt(squared))
            sx, sy, sz = sx + pull * dx, sy + pull * dy, sz + pull * dz
        ax[i], ay[i], az[i] = sx, sy, sz


@serial
def pack(items, capacity, weight, worth, best):
    for item in range(items):
        load, gain = weight[item], worth[item]
        for room in range(capacity, load - 1, -1):
            best[room] = max(best[room], best[room - load] + gain)


@jit
def ldl(n, a, lower, d):
    for j in range(n):
        pivot = a[j, j]
        for k in range(j):
            pivot -= lower[j, k] * lower[j, k] * d[k]
        d[j], lower[j, j] = pivot, 1.0
        for i in prange(j + 1, n):
            total = a[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k] * d[k]
            lower[i, j] = total / pivot


@jit
def multiply(a, b, c):
    for j in prange(b.shape[1]):
        c[:, j] = 0
        for k in range(a.shape[1]):
            for i in range(a.shape[0]):
                c[i, j] += a[i, k] * b[k, j]


@jit
def advance(steps, ny, nx, dt, height, speed):
    for _ in range(steps):
        for y in prange(1, ny - 1):
            below, here, above, moving = height[y - 1], height[y], height[y + 1], speed[y]
            for x in range(nx - 2):
                moving[x + 1] += dt * (below[x + 1] + above[x + 1] + here[x] + here[x + 2] - 4.0 * here[x + 1])
        for y in prange(1, ny - 1):
            for x in range(nx - 2):
                height[y, x + 1] += dt * speed[y, x + 1]


@serial
def _normal(x):
    return 0.5 * math.erfc(-x * math.sqrt(0.5))


@jit
def price(n, rate, spot, strike, years, volatility, is_call, value):
    for i in prange(n):
        spread = volatility[i] * math.sqrt(years[i])
        upper = (math.log(spot[i] / strike[i]) + rate * years[i]) / spread + 0.5 * spread
        discounted = strike[i] * math.exp(-rate * years[i])
        call = spot[i] * _normal(upper) - discounted * _normal(upper - spread)
        value[i] = call if is_call[i] else call - spot[i] + discounted


@serial
def relax(u, source, omega, sweeps):
    for _ in range(sweeps):
        for j in range(source.shape[1]):
            for i in range(source.shape[0]):
                around = u[i, j + 1] + u[i + 2, j + 1] + u[i + 1, j] + u[i + 1, j + 2] + source[i, j]
                u[i + 1, j + 1] = (1 - omega) * u[i + 1, j + 1] + omega / 4 * around
