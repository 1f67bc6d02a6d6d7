// Loops over containers, members, references, lambdas and templates.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

namespace grid {

constexpr int side = 12;
int shift = 2;

struct Shape {
    std::size_t rows, columns;
    std::size_t size() const { return rows * columns; }
};

template <typename T>
class Matrix : public Shape {
public:
    Matrix(std::size_t r, std::size_t c) : Shape{r, c}, data_(r * c)
    {
        for (std::size_t p = 0; p < size(); ++p) data_[p] = T(p % 7);
    }
    T &operator()(std::size_t r, std::size_t c = 0) { return data_[r * columns + c]; }
    const T &operator()(std::size_t r, std::size_t c = 0) const { return data_[r * columns + c]; }
    T *operator[](int r) { return data_.data() + r * columns; }
    template <int Power> void raise(T offset);
    double digest() const
    {
        double sum = 0;
        for (T value : data_) sum = sum * 0.99 + value;
        return sum + total_;
    }

private:
    std::vector<T> data_;
    T total_{};
};

template <typename Element>
template <int Exponent>
void Matrix<Element>::raise(Element offset)
{
    for (auto &value : data_) {
        Element product = 1;
        for (int k = 0; k < Exponent; ++k) product *= value;
        value = product + offset;
        total_ += value;
    }
}

inline int shifted(int i) { return i + shift; }

}  // namespace grid

using grid::Matrix;

struct Body { double position[2], mass; std::array<int, 2> cell; };
struct Vector2 { double x, y; Vector2 operator+(const Vector2 &o) const { return {x + o.x, y + o.y}; } };
struct Filter { virtual double apply(double v) const { return v; } virtual ~Filter() = default; };
struct Halve : Filter { double apply(double v) const override { return v / 2; } };

template <typename T>
void multiply(Matrix<T> &out, const Matrix<T> &left, const Matrix<T> &right)
{
    for (std::size_t i = 0; i < out.rows; ++i)
        for (std::size_t j = 0; j < out.columns; ++j) {
            T &sum = out(i, j);
            for (std::size_t k = 0; k < left.columns; ++k) sum += left(i, k) * right(k, j) / 8;
        }
}

template <typename Function>
void map(std::vector<double> &values, Function function)
{
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = function(values[i]);
}

constexpr int triangle(int n)
{
    int table[64] = {};
    for (int i = 1; i <= n; ++i) table[i] = table[i - 1] + i;
    return table[n];
}

static void show(const char *name, const std::vector<double> &values)
{
    double sum = 0;
    for (auto it = values.begin(); it != values.end(); ++it) sum = sum * 0.99 + *it;
    std::printf("%s %zu %.9e\n", name, values.size(), sum);
}

static void containers(int n)
{
    std::vector<double> line(n, 1.0), grown;
    std::vector<std::vector<double>> ragged;
    std::vector<std::uint8_t> bytes(n, 3);
    std::vector<bool> bits(n);
    std::array<std::array<int, grid::side>, grid::side> board{};
    std::vector<Body> bodies(n);
    auto owned = std::make_unique<double[]>(n + 1);
    for (int i = 0; i < n; ++i) ragged.emplace_back(i % 5, 0.5 * i);
    for (int i = 0; i < n; ++i) bits[i] = i % 3;
    for (int i = 0; i < n; ++i) { grown.push_back(i); grown[i / 2] += grown.size(); }
    for (unsigned i = 0; i < bytes.size(); ++i) bytes[i] += static_cast<std::uint8_t>(i * 50);
    for (std::size_t r = 0; r != ragged.size(); ++r)
        for (std::size_t c = 0; c < ragged[r].size(); ++c) line[r] += ragged[r][c] * bytes[c];
    for (auto &row : ragged)
        for (double &value : row) value = std::max(value, 2.0) + std::min<int>(n, 3);
    for (int r = 0; r < grid::side; ++r)
        for (int c = 0; c <= r; ++c) board[r][c] = grid::shifted(r) * c + grid::shift + triangle(4);
    for (int i = 0; i < n; ++i) {
        Body &body = bodies[i];
        const double &half = 0.5 * i;
        body.position[i % 2] = std::clamp(half, 1.0, 9.0);
        body.cell[1] = board[i % grid::side][0] + board[11][i % grid::side];
        body.mass = std::abs(3 - i) + std::pow(half, 2) + std::sqrt(i);
        owned[i] = ragged[i].size();
    }
    for (int i = 0; i < n / 2; ++i) std::swap(line[i], line[n - 1 - i]);
    int index = 0;
    for (const Body &body : bodies) line[index++] += body.position[0] + body.mass + body.cell[1];
    for (int i = 0; i < n; ++i) line[i] += owned[i] + (ragged[i].size() ? ragged[i][0] : 0) + bits[i];
    show("containers", line);
    show("grown", grown);
}

static void closures(int n, const Filter &filter)
{
    std::vector<double> values(n, 2.0);
    double scale = 3;
    const int offset = n / 2;
    auto by_copy = [scale](double v) { return v * scale; };
    auto by_reference = [&](int i) -> double & { return values[(i + offset) % n]; };
    scale = 5;
    for (int i = 0; i < n; ++i) values[i] = by_copy(values[i]) + i;
    for (int i = 0; i < n; ++i) by_reference(i) += scale * i;
    [&] { for (int i = 1; i < n; ++i) values[i] += values[i - 1] / scale; }();
    map(values, [](double v) { return v + 1; });
    for (int i = 0; i < n; ++i) values[i] = filter.apply(values[i]);
    for (int i = 0; i < n; ++i) {
        std::complex<double> z(values[i], i);
        values[i] = std::abs(z * z) + (Vector2{1, 2} + Vector2{values[i], 0}).x;
    }
    for (int i = 0; i < n; ++i)
        if (int rest = i % 3; rest) values[i] -= rest;
    try {
        for (int i = 0; i <= n; ++i) values.at(i) += 1;
    } catch (const std::exception &) {
        show("closures", values);
    }
}

static void limited(std::vector<int> &values, const int &count)
{
    for (int i = 0; i < count; ++i) values[i] = 2;
}

template <typename T>
static void matrices(std::size_t n)
{
    Matrix<T> a(n, n + 1), b(n + 1, n), c(n, n), d(n, n);
    multiply(c, a, b);
    multiply(d, d, c);
    a.template raise<2>(1);
    b.template raise<3>(2);
    for (int r = 0; r < int(n); ++r) c[r][r] = c(r) + 1;
    std::printf("matrices %.6e %.6e %.6e %.6e\n", a.digest(), b.digest(), c.digest(), d.digest());
}

int main()
{
    static_assert(triangle(5) == 15);
    for (int n : {30, 3, 0}) {
        containers(n);
        closures(n, Halve());
        matrices<double>(n / 3);
        matrices<unsigned>(n / 2);
        std::vector<int> values(n + 5, n + 5);
        limited(values, values[3]);
        std::printf("limited %d\n", values[4]);
    }
}
