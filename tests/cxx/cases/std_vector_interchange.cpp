// std::vector subscripts, size() bounds and <cmath> calls are seen through.
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <iostream>
#include <vector>

namespace stats {

using Table = std::vector<std::vector<double>>;

void column_norms(const Table &table, std::vector<double> &norms)
{
    #pragma clang loop interchange
    for (std::size_t col = 0; col < norms.size(); ++col)
        for (std::size_t row = 0; row < table.size(); ++row)
            norms[col] = 0.5 * norms[col] + std::sqrt(std::fabs(table[row][col]));
}

void outer(const std::vector<double> &u, const std::vector<double> &v, std::vector<double> &flat)
{
    const auto width = v.size();
    #pragma clang loop(a,b) tile sizes(24,10)
    for (std::size_t a = 0; a != u.size(); ++a)
        for (std::size_t b = 0; b != width; ++b) {
            const double &left = u[a];
            flat[a * width + b] += left * std::exp(-0.1 * v[b]);
        }
}

}  // namespace stats

int main()
{
    std::cout << std::setprecision(12);
    for (std::size_t count : {57u, 1u, 0u}) {
        const std::size_t width = 31;
        stats::Table table(count, std::vector<double>(width));
        for (std::size_t p = 0; p < count * width; ++p)
            table[p / width][p % width] = double(p * p % 97) - 40.0;
        std::vector<double> norms(width, 1.0), levels(count), flat(count * width, 0.25);
        for (std::size_t p = 0; p < count; ++p)
            levels[p] = 1.0 + p % 6;

        stats::column_norms(table, norms);
        stats::outer(levels, norms, flat);

        double first = 0.0, second = 0.0;
        for (std::size_t p = 0; p < width; ++p) first += norms[p] * (p + 1);
        for (std::size_t p = 0; p < flat.size(); ++p) second += flat[p] * (p % 13 + 1);
        std::cout << count << " rows: " << first << ' ' << second << '\n';
    }
}
