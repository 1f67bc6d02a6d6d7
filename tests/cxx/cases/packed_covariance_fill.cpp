// Packed triangular storage with a running idx++ and a branch: skewed, split and interchanged.
#include <cstdio>

template <unsigned N>
struct Square {
    double cell[N * N] = {};
    double &operator()(unsigned r, unsigned c) { return cell[r * N + c]; }
    const double &operator()(unsigned r, unsigned c) const { return cell[r * N + c]; }
};

class TimedVertex {
public:
    typedef unsigned int index;
    enum { spatial = 3, withTime = 4, packedSize = withTime * (withTime + 1) / 2 };

    index store(const Square<spatial> &error, float timeVariance);
    index load(Square<withTime> &full) const;

private:
    float packed_[packedSize];
};

TimedVertex::index TimedVertex::store(const Square<spatial> &error, float timeVariance)
{
    index idx = 0;
    #pragma clang loop(i) split at(2)
    #pragma clang loop(i,j) skew factor(1)
    for (index i = 0; i < withTime; ++i) {
        for (index j = 0; j <= i; ++j) {
            if (i < spatial)
                packed_[idx++] = error(i, j);
            else
                packed_[idx++] = j == i ? timeVariance : 0.0f;
        }
    }
    return idx;
}

// Swapping these loops is right only once idx is rewritten as a function of row and col.
TimedVertex::index TimedVertex::load(Square<withTime> &full) const
{
    index idx = 0;
    #pragma clang loop(row,col) interchange permutation(col,row)
    for (index row = 0; row < withTime; ++row)
        for (index col = 0; col <= row; ++col)
            full(row, col) = packed_[idx++];
    return idx;
}

int main()
{
    Square<3> measured;
    for (unsigned p = 0; p < 9; ++p)
        measured.cell[p] = 1.5 + p;
    TimedVertex vertex;
    Square<4> full;
    std::printf("stored %u\n", vertex.store(measured, 0.25f));
    std::printf("loaded %u\n", vertex.load(full));
    for (unsigned p = 0; p < 4; ++p)
        std::printf("%.2f %.2f %.2f %.2f\n", full(p, 0), full(p, 1), full(p, 2), full(p, 3));
}
