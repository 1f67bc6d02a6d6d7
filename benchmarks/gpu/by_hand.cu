// The peers of columns.f90 as one would first write them in CUDA, a thread for each column; and the speed of a copy.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define AT(k) ((size_t)(k) * ncol + p)
constexpr int LEVELS = 91, LAYERS = 60, BANDS = 8, THREADS = 128;
__constant__ double kabs[BANDS] = {0.02, 0.06, 0.15, 0.4, 1.0, 2.5, 6.0, 15.0};
__constant__ double share[BANDS] = {0.2, 0.17, 0.15, 0.13, 0.11, 0.1, 0.08, 0.06};

__global__ void diffuse(int ncol, double dt, const double *__restrict__ dz, double *__restrict__ u,
                        double *__restrict__ theta, double *__restrict__ q) {
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= ncol) return;
    double exch[LEVELS], upper[LEVELS];
    for (int k = 0; k < LEVELS - 1; k++) {
        double rdz = 2 / (dz[AT(k)] + dz[AT(k + 1)]), shear = (u[AT(k + 1)] - u[AT(k)]) * rdz;
        double shear2 = shear * shear + 1e-6;
        double ri = 9.80665 * (theta[AT(k + 1)] - theta[AT(k)]) * rdz / (theta[AT(k)] * shear2);
        double stab = ri > 0 ? 1 / ((1 + 5 * ri) * (1 + 5 * ri)) : sqrt(1 - 16 * ri);
        exch[k] = dt * rdz * (0.05 + 900 * sqrt(shear2) * stab);
    }
    exch[LEVELS - 1] = 0;
    double pivot = 1 / (dz[AT(0)] + exch[0]);
    upper[0] = exch[0] * pivot;
    u[AT(0)] = 0.98 * u[AT(0)] * dz[AT(0)] * pivot;
    theta[AT(0)] = (theta[AT(0)] * dz[AT(0)] + 0.02 * dt) * pivot;
    q[AT(0)] = (q[AT(0)] * dz[AT(0)] + 2e-5 * dt) * pivot;
    for (int k = 1; k < LEVELS; k++) {
        double mass = dz[AT(k)], below = exch[k - 1];
        pivot = 1 / (mass + exch[k] + below * (1 - upper[k - 1]));
        upper[k] = exch[k] * pivot;
        u[AT(k)] = (mass * u[AT(k)] + below * u[AT(k - 1)]) * pivot;
        theta[AT(k)] = (mass * theta[AT(k)] + below * theta[AT(k - 1)]) * pivot;
        q[AT(k)] = (mass * q[AT(k)] + below * q[AT(k - 1)]) * pivot;
    }
    for (int k = LEVELS - 2; k >= 0; k--) {
        u[AT(k)] += upper[k] * u[AT(k + 1)];
        theta[AT(k)] += upper[k] * theta[AT(k + 1)];
        q[AT(k)] += upper[k] * q[AT(k + 1)];
    }
}

__device__ double glow(double t) { return 5.670374e-8 * (t * t) * (t * t); }

__global__ void radiate(int ncol, double dt, const double *__restrict__ gas, const double *__restrict__ cloud,
                        const double *__restrict__ tskin, double *__restrict__ t, double *__restrict__ olr) {
    int p = blockIdx.x * blockDim.x + threadIdx.x;
    if (p >= ncol) return;
    double refl[LAYERS], tran[LAYERS], emit[LAYERS], gain[LAYERS], alb[LAYERS + 1], src[LAYERS + 1];
    double net[LAYERS + 1] = {};
    for (int b = 0; b < BANDS; b++) {
        for (int k = 0; k < LAYERS; k++) {
            double tau = kabs[b] * gas[AT(k)] + cloud[AT(k)], ssa = 0.6 * cloud[AT(k)] / tau;
            double g1 = 1.66 * (1 - 0.5 * ssa * 1.85), g2 = 0.83 * ssa * (1 - 0.85);
            double root = sqrt(g1 * g1 - g2 * g2), e1 = exp(-root * tau);
            double scale = 1 / (root + g1 + (root - g1) * e1 * e1);
            refl[k] = g2 * (1 - e1 * e1) * scale;
            tran[k] = 2 * root * e1 * scale;
            emit[k] = (1 - refl[k] - tran[k]) * share[b] * glow(t[AT(k)]);
        }
        alb[LAYERS] = 0.03;
        src[LAYERS] = 0.97 * share[b] * glow(tskin[p]);
        for (int k = LAYERS - 1; k >= 0; k--) {
            gain[k] = 1 / (1 - refl[k] * alb[k + 1]);
            alb[k] = refl[k] + tran[k] * tran[k] * alb[k + 1] * gain[k];
            src[k] = emit[k] + tran[k] * (src[k + 1] + alb[k + 1] * emit[k]) * gain[k];
        }
        double down = 0;
        net[0] += src[0];
        for (int k = 0; k < LAYERS; k++) {
            down = (tran[k] * down + refl[k] * src[k + 1] + emit[k]) * gain[k];
            net[k + 1] += src[k + 1] + (alb[k + 1] - 1) * down;
        }
    }
    for (int k = 0; k < LAYERS; k++) t[AT(k)] += dt * 5.9e-6 * (net[k + 1] - net[k]);
    olr[p] = net[0];
}

static void check(cudaError_t result) {
    if (result != cudaSuccess) fprintf(stderr, "%s\n", cudaGetErrorString(result)), exit(1);
}

static double seconds() {
    check(cudaDeviceSynchronize());
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Field {
    std::vector<double> host;
    double *device;
    Field(int ncol, int nlev, double base, double slope, double spread) : host((size_t)ncol * nlev) {
        for (int k = 0; k < nlev; k++)
            for (int p = 0; p < ncol; p++)
                host[AT(k)] = base + slope * (k + 1) / nlev + spread * ((37 * (p + 1) + 11 * (k + 1)) % 101) / 101;
        check(cudaMalloc(&device, 8 * host.size()));
    }
    ~Field() { cudaFree(device); }
    void send() { check(cudaMemcpy(device, host.data(), 8 * host.size(), cudaMemcpyHostToDevice)); }
    void fetch() { check(cudaMemcpy(host.data(), device, 8 * host.size(), cudaMemcpyDeviceToHost)); }
};

static void columns(int ncol, bool is_shown) {
    size_t row = ncol;
    int blocks = (ncol + THREADS - 1) / THREADS;
    Field dz(ncol, LEVELS, 30, 350, 4), u(ncol, LEVELS, 4, 30, 1.5), theta(ncol, LEVELS, 285, 70, 0.6);
    Field q(ncol, LEVELS, 0.012, -0.011, 0.001);
    double start = seconds();
    dz.send(), u.send(), theta.send(), q.send();
    for (int step = 0; step < 30; step++) diffuse<<<blocks, THREADS>>>(ncol, 20, dz.device, u.device, theta.device, q.device);
    u.fetch(), theta.fetch(), q.fetch();
    double sum = u.host[ncol - 1] + theta.host[44 * row] + q.host[90 * row + ncol / 2 - 1];
    if (is_shown) printf("diffusion %g %.15g\n", seconds() - start, sum);

    Field gas(ncol, LAYERS, 0.002, 0.1, 0.02), cloud(ncol, LAYERS, 0, 0.2, 0.3), t(ncol, LAYERS, 212, 74, 3);
    Field tskin(ncol, 1, 0, 0, 0), olr(ncol, 1, 0, 0, 0);
    for (int p = 0; p < ncol; p++) tskin.host[p] = t.host[AT(LAYERS - 1)] + 1.5;
    tskin.send();
    start = seconds();
    gas.send(), cloud.send(), t.send();
    for (int step = 0; step < 8; step++)
        radiate<<<blocks, THREADS>>>(ncol, 1800, gas.device, cloud.device, tskin.device, t.device, olr.device);
    t.fetch(), olr.fetch();
    sum = t.host[ncol - 1] + t.host[29 * row] + olr.host[ncol / 2 - 1];
    if (is_shown) printf("radiation %g %.15g\n", seconds() - start, sum);
}

int main(int, char **argv) {
    int ncol = atoi(argv[1]), repeats = 20;
    columns(300, false);
    columns(ncol, true);
    Field from(ncol, 256, 0, 0, 0), to(ncol, 256, 0, 0, 0);
    double start = seconds();
    for (int turn = 0; turn < repeats; turn++)
        check(cudaMemcpy(to.device, from.device, 8 * from.host.size(), cudaMemcpyDeviceToDevice));
    printf("bandwidth %g\n", 16.0 * from.host.size() * repeats / (seconds() - start));
}
