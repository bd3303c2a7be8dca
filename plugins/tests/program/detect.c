/* Stands in for a user's inference program: it times a little work for each frame. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
    int frames = count == 3 ? atoi(arguments[2]) : 1;
    double start = now();
    fprintf(stderr, "fps: 0 before the first frame\n");
    for (int frame = 0; frame < frames; frame++) {
        double before = now();
        for (volatile int step = 0; step < 100000; step++) {
        }
        printf("inference: %.4f ms\n", (now() - before) * 1e3);
    }
    printf("fps: %.1f\n", frames / (now() - start));
    return 0;
}
