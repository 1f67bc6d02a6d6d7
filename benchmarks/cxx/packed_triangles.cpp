// Copies between a packed triangle and a small symmetric matrix, as the track and vertex classes of CMSSW do.
// -DSKEW and -DSPLIT select the hand-written schedules that `packed_triangles.py` compares with `translate --auto`.
#include <cstdio>
#include <cstdlib>

// Stores each pair (i, j) and (j, i) once, and finds it through a table.
template <unsigned N>
class Symmetric {
public:
    double &operator()(unsigned i, unsigned j) { return cells_[offset(i, j)]; }
    double operator()(unsigned i, unsigned j) const { return cells_[offset(i, j)]; }

private:
    struct Table {
        int of[N * N] = {};
        constexpr Table()
        {
            for (unsigned i = 0; i < N; ++i)
                for (unsigned j = 0; j < N; ++j)
                    of[i * N + j] = i >= j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
        }
    };

    static int offset(unsigned i, unsigned j)
    {
        static constexpr Table table;
        return table.of[i * N + j];
    }

    double cells_[N * (N + 1) / 2] = {};
};

class Track {
public:
    typedef unsigned int index;
    enum { dimension = 5, spatial = 3, withTime = 4 };

    __attribute__((noinline)) void fill(Symmetric<dimension> &matrix) const;
    __attribute__((noinline)) void store(const Symmetric<dimension> &matrix);
    __attribute__((noinline)) void storeTimed(const Symmetric<spatial> &matrix, float timeVariance);

private:
    float covariance_[dimension * (dimension + 1) / 2] = {};
};

void Track::fill(Symmetric<dimension> &matrix) const
{
    index idx = 0;
#ifdef SPLIT
#pragma clang loop(i) split at(2)
#endif
#ifdef SKEW
#pragma clang loop(i,j) skew
#endif
    for (index i = 0; i < dimension; ++i)
        for (index j = 0; j <= i; ++j)
            matrix(i, j) = covariance_[idx++];
}

void Track::store(const Symmetric<dimension> &matrix)
{
    index idx = 0;
#ifdef SPLIT
#pragma clang loop(i) split at(2)
#endif
#ifdef SKEW
#pragma clang loop(i,j) skew
#endif
    for (index i = 0; i < dimension; ++i)
        for (index j = 0; j <= i; ++j) {
            covariance_[idx] = matrix(i, j);
            ++idx;
        }
}

void Track::storeTimed(const Symmetric<spatial> &matrix, float timeVariance)
{
    index idx = 0;
#ifdef SPLIT
#pragma clang loop(i) split at(2)
#endif
#ifdef SKEW
#pragma clang loop(i,j) skew
#endif
    for (index i = 0; i < withTime; ++i)
        for (index j = 0; j <= i; ++j) {
            if (i < spatial)
                covariance_[idx++] = matrix(i, j);
            else
                covariance_[idx++] = j == i ? timeVariance : 0.0f;
        }
}

// Runs the function that the first argument numbers, as often as the second says.
int main(int argc, char **argv)
{
    const int chosen = argc > 1 ? std::atoi(argv[1]) : 0;
    long calls = argc > 2 ? std::atol(argv[2]) : 1000;
    Track track;
    Symmetric<Track::dimension> full, copy;
    Symmetric<Track::spatial> part;
    for (unsigned p = 0; p < 25; ++p) full(p / 5, p % 5) = part(p / 5 % 3, p % 3) = p + 0.5;
    track.store(full);
    while (calls-- > 0) {
        if (chosen == 0) track.fill(copy);
        else if (chosen == 1) track.store(full);
        else track.storeTimed(part, 0.25f);
        // Keeps the compiler from making just one of the calls.
        __asm__ volatile("" : : "r"(&track), "r"(&copy) : "memory");
    }
    track.fill(copy);
    for (unsigned p = 0; p < 25; ++p) std::printf("%.2f ", copy(p / 5, p % 5));
    std::puts("");
}
