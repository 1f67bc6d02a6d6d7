// Long sums in single precision over one signal: a bank of finite impulse responses.
#include <stdio.h>
#include <stdlib.h>

void filter(size_t length, size_t taps, const float *signal, const float *response, float *filtered)
{
    for (size_t t = 0; t < length; t++) {
        float sum = 0;
        for (size_t k = 0; k < taps; k++)
            sum += response[k] * signal[t + k];
        filtered[t] = sum;
    }
}

int main(int argc, char **argv)
{
    size_t length = argc > 1 ? atol(argv[1]) : 400009, taps = argc > 2 ? atol(argv[2]) : 127;
    float *signal = malloc((length + taps) * sizeof(float)), *response = malloc(taps * sizeof(float));
    float *filtered = malloc(length * sizeof(float));
    double energy = 0;
    for (size_t t = 0; t < length + taps; t++)
        signal[t] = t * t % 251 / 256.0f;
    for (int band = 1; band <= 40; band++) {
        for (size_t k = 0; k < taps; k++)
            response[k] = k * band % 16 / 64.0f;
        filter(length, taps, signal, response, filtered);
        for (size_t t = 0; t < length; t += 17)
            energy += filtered[t] * filtered[t];
    }
    printf("energy %.8e\n", energy);
    return 0;
}
