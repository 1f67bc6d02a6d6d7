// RUN: xopt %s -s auto=false | filecheck %s
#define ROWS (2 * 8)
enum { COLUMNS = 4 };

// CHECK-LABEL: spelling = "clauses_are_expressions"
// CHECK:       looptransform.tile <sizes = [16, 5], loops = [i, j], ids = [a, b, "", ""], flags = [peel]>
// CHECK:       looptransform.pack(%x) <loops = [b], flags = [heap]>
// CHECK:       looptransform.split <loops = [a]{{.*}}> {
// CHECK:         prog.apply "div"
// CHECK:       looptransform.interchange <permutation = [b, a], loops = [a, "..", b], ids = ["", ""], flags = [assume_safety]>
void clauses_are_expressions(int n, double x[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) x[i][j] = 0;
#pragma clang loop(i, j) tile sizes(ROWS, /* not 9 */ COLUMNS + 1) \
    floor_ids(a, b) peel(rectangular)
  _Pragma("clang loop(b) pack array(x) allocate(malloc)")
#pragma clang loop(a) split at(n / 2)
#pragma clang loop(a, .., b) interchange permutation(b, a) assume_safety
#if 0
#pragma clang loop(a) nonsense
#endif
}

// The outermost result stays on top, for a directive above to take.
// CHECK-LABEL: spelling = "applied"
// CHECK:       looptransform.name <loops = ["[[GRID:grid.1@[0-9]+]]"]>
// CHECK-NEXT:  looptransform.unroll <factor = 2, loops = ["[[INNER:intratile.1@[0-9]+]]"]>
// CHECK-NEXT:  looptransform.tile <sizes = [8], ids = ["[[GRID]]", "[[INNER]]"]>
// CHECK-NEXT:  prog.loop
// CHECK:       looptransform.split <counts = [1, -1]>
void applied(int n, double *x) {
  for (int t = 0; t < n; t++) {
#pragma omp tile sizes(8) apply(intratile: unroll partial(2))
    for (int i = 0; i < n; i++) x[i] = 0;
#pragma omp split counts(1, omp_fill)
    for (int i = 0; i < n; i++) x[i] += t;
  }
}
