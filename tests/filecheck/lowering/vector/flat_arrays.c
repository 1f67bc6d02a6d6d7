// RUN: xopt %s -p to-scheduled,vectorize | filecheck %s

// The test before the nest holds for the view that gives `out` its rows, so squares can be transposed.
// CHECK: prog.variable "column"
void transpose(int n, const float *in, float *out) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) out[j * n + i] = in[i * n + j];
}

// CHECK-LABEL: prog.procedure {{.*}}_2"
// CHECK:       prog.lanes "reduce_max"{{.*}}i16
short largest(int n, const short *in) {
  short most = 0;
  for (int i = 0; i < n; i++)
    if (in[i] > most) most = in[i];
  return most;
}
