// Preloaded on a lab host, to give its processes a wall clock of their own. CLOCK_FILE holds how many seconds that is
// ahead, and 1 or 0 for whether NTP steers it. Monotonic clocks are left alone, and Go programs ask the kernel
// directly.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

struct setting {
    long ahead, steered;
};

static struct setting read_setting(void) {
    const int saved = errno;
    char text[64] = "";
    const int fd = open(CLOCK_FILE, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, text, sizeof text - 1) < 0) text[0] = 0;
    if (fd >= 0) close(fd);
    char* rest;
    struct setting setting = {.ahead = strtol(text, &rest, 10)};
    setting.steered = strtol(rest, NULL, 10);
    errno = saved;
    return setting;
}

int clock_gettime(clockid_t clock, struct timespec* now) {
    const int outcome = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += read_setting().ahead;
    return outcome;
}

int gettimeofday(struct timeval* now, void* zone) {
    const int outcome = syscall(SYS_gettimeofday, now, zone);
    now->tv_sec += read_setting().ahead;
    return outcome;
}

time_t time(time_t* copy) {
    struct timeval now;
    gettimeofday(&now, NULL);
    if (copy) *copy = now.tv_sec;
    return now.tv_sec;
}

// Only ever reads.
int ntp_adjtime(struct timex* query) {
    gettimeofday(&query->time, NULL);
    return read_setting().steered ? TIME_OK : TIME_ERROR;
}
