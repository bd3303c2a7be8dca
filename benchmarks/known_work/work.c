/* Does 400 frames of STEPS steps each. Prints how long each frame took, and the CPU time of them all. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FRAMES = 400 };

static double milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    long steps = atol(arguments[1]);
    unsigned long state = 1;
    double began = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (int frame = 0; frame < FRAMES; frame++) {
        double start = milliseconds(CLOCK_MONOTONIC);
        for (long step = 0; step < steps; step++)
            state = (state ^ state >> 29) * 6364136223846793005UL + 1;
        printf("frame: %.4f ms\n", milliseconds(CLOCK_MONOTONIC) - start);
    }
    printf("cpu_time: %.4f ms\n", milliseconds(CLOCK_PROCESS_CPUTIME_ID) - began);
    return state == 0;
}
