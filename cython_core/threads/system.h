/* The three things that the thread pool asks of the operating system. */
#ifndef SAPWOOD_SYSTEM_H
#define SAPWOOD_SYSTEM_H

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#define NOGDI
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#undef near /* empty macros, which would erase any field so named */
#undef far

static inline double monotonic_seconds(void) { return 1e-3 * GetTickCount64(); }
static inline void yield_thread(void) { SwitchToThread(); }

/* Sleep(1) may take 16 ms, so it serves only where Windows has no high-resolution timer. */
static inline void sleep_microseconds(int count) {
    enum { HIGH_RESOLUTION = 2 };
    LARGE_INTEGER due = {.QuadPart = -10LL * count}; /* from now, in units of 100 ns */
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        Sleep(1);
    if (timer) CloseHandle(timer);
}

#else
#include <sched.h>
#include <time.h>

static inline double monotonic_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static inline void yield_thread(void) { sched_yield(); }

static inline void sleep_microseconds(int count) {
    struct timespec span = {0, 1000L * count};
    nanosleep(&span, NULL);
}
#endif
#endif
