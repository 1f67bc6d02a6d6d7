// Accesses through operator() and bounds through accessors, in a member function and a free one.
#include <cstdio>
#include <vector>

class Matrix {
public:
    Matrix(int rows, int cols, unsigned seed) : rows_(rows), cols_(cols), data_(rows * cols)
    {
        for (auto &value : data_)
            value = (seed = seed * 75u % 65537u) % 9u;
    }
    int rows() const { return rows_; }
    int cols() const { return cols_; }
    unsigned &operator()(int r, int c) { return data_[c * rows_ + r]; }
    unsigned operator()(int r, int c) const { return data_[c * rows_ + r]; }

    void integrate()
    {
        #pragma clang loop(r,c) tile sizes(18,4)
        for (int r = 1; r < rows(); ++r)
            for (int c = 1; c < cols(); ++c)
                (*this)(r, c) += (*this)(r - 1, c) + (*this)(r, c - 1) - (*this)(r - 1, c - 1);
    }

    unsigned digest() const
    {
        unsigned sum = 0;
        for (unsigned value : data_)
            sum = sum * 31u + value;
        return sum;
    }

private:
    int rows_, cols_;
    std::vector<unsigned> data_;
};

void multiply_add(Matrix &out, const Matrix &left, const Matrix &right)
{
    #pragma clang loop(j,k) tile sizes(26,8)
    #pragma clang loop(i,j,k) interchange permutation(j,k,i)
    for (int i = 0; i < out.rows(); ++i)
        for (int j = 0; j < out.cols(); ++j)
            for (int k = 0; k < left.cols(); ++k)
                out(i, j) += left(i, k) * right(k, j);
}

int main()
{
    Matrix left(37, 21, 1), right(21, 55, 2), out(37, 55, 3), square(29, 29, 4), other(29, 29, 5);
    multiply_add(out, left, right);
    std::printf("product x%08x\n", out.digest());
    out.integrate();
    std::printf("integral x%08x\n", out.digest());
    multiply_add(square, square, other);
    std::printf("result is also an operand x%08x\n", square.digest());
    Matrix empty(0, 5, 6);
    empty.integrate();
    std::printf("empty x%08x\n", empty.digest());
}
