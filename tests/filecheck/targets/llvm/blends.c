// RUN: xopt %s -p to-native -t llvm | filecheck %s

// A blended store is volatile. It must still say what it cannot overlap, or the weight is loaded again and again.
// CHECK: store volatile <{{.*}} !noalias
void rectify(int n, int m, const float *in, const float *weight, float *out) {
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++) {
      float value = in[j * n + i] * weight[j];
      out[j * n + i] = value > 0 ? value : 0;
    }
}
