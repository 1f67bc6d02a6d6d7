// Directives inside function templates that are instantiated for several types and sizes.
#include <array>
#include <cstdio>

template <typename T, int Rows, int Cols>
void apply(const T (&matrix)[Rows][Cols], const std::array<T, Cols> &x, std::array<T, Rows> &y, T gain)
{
    #pragma clang loop(row) unrollingandjam factor(4)
    for (int row = 0; row < Rows; ++row) {
        y[row] = T(1);
        for (int col = 0; col < Cols; ++col)
            y[row] += gain * matrix[row][col] * x[col];
    }
}

template <typename T>
T horner(const T *coefficient, T at, T bias)
{
    T value{};
    #pragma clang loop unrolling full
    for (int power = 2; power >= 0; --power)
        value = bias + value * at + coefficient[power];
    return value;
}

template <typename T, int Rows, int Cols>
void run(const char *name)
{
    T matrix[Rows][Cols];
    std::array<T, Cols> x;
    std::array<T, Rows> y;
    for (int p = 0; p < Rows * Cols; ++p)
        matrix[p / Cols][p % Cols] = T(p % 7 + 1) / T(2);
    for (int p = 0; p < Cols; ++p)
        x[p] = T(p % 3 + 1);
    apply<T, Rows, Cols>(matrix, x, y, T(3));
    double sum = 0;
    for (int p = 0; p < Rows; ++p)
        sum += double(y[p]) * (p + 1);
    std::printf("%s %.2f %.2f\n", name, sum, double(horner(x.data(), T(5), T(2))));
}

int main()
{
    run<double, 14, 9>("double");
    run<int, 8, 5>("int");
    run<float, 3, 4>("float");
}
