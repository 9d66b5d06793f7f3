// A trivial unit: it writes its PID and the time to the FIFO that STAMPS names, and then sleeps.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>

int main() {
    const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
    const std::array<int64_t, 2> stamp{::getpid(), now.count()};
    const char* path = std::getenv("STAMPS");
    const int fifo = path == nullptr ? -1 : ::open(path, O_WRONLY);
    if (::write(fifo, stamp.data(), sizeof stamp) != sizeof stamp) return 1;
    ::close(fifo);
    ::pause();
}
