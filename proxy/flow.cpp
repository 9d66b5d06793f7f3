#include "proxy/flow.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace blackstart::proxy {
namespace {

constexpr size_t pipe_size = 256 * kibibyte, spare_pipes = 2;
constexpr size_t least_worth_splicing = 4 * kibibyte;
constexpr int steps_in_a_turn = 16;

// The count that a write returned, or 0 with the reason noted.
size_t written(ssize_t result, Side& to) {
    if (result >= 0) return result;
    to.writable = false;
    if (errno != EAGAIN) to.note(EPOLLERR);  // its own event may come later, and it may have last words to read
    return 0;
}

}  // namespace

void Side::note(uint32_t events) {
    constexpr uint32_t unusual = EPOLLRDHUP | EPOLLHUP | EPOLLERR | EPOLLPRI;
    readable = readable || (events & (EPOLLIN | unusual)) != 0;
    writable = writable || (events & EPOLLOUT) != 0;
    failed = failed || (events & EPOLLERR) != 0;
    hung_up = hung_up || (events & EPOLLRDHUP) != 0;
    read_to_the_end = read_to_the_end || (events & unusual) != 0;
}

std::optional<Pipe> Spares::take_pipe() {
    if (!pipes_.empty()) {
        Pipe pipe = std::move(pipes_.back());
        pipes_.pop_back();
        return pipe;
    }
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) return std::nullopt;
    ::fcntl(ends[1], F_SETPIPE_SZ, int(pipe_size));  // a smaller pipe is only slower
    return Pipe{Fd(ends[0]), Fd(ends[1])};
}

void Spares::give_back(Pipe pipe) {
    if (pipes_.size() < spare_pipes) pipes_.push_back(std::move(pipe));
}

Flow::Progress Flow::pump(Side& from, Side& to, Spares& spares) {
    for (int step = 0; step < steps_in_a_turn; ++step) {
        if (broken_ || to.failed) return Progress::broken;
        if (holding()) {
            if (!to.writable) return Progress::waiting;
            flush(to, spares);
        } else if (ended_ || !from.readable) {
            return Progress::waiting;
        } else if (bulk_) {
            splice_in(from, to, spares);
        } else {
            copy(from, to, spares);
        }
    }
    return broken_ || to.failed ? Progress::broken : Progress::paused;
}

void Flow::copy(Side& from, Side& to, Spares& spares) {
    const char* bytes = spares.buffer.data();
    const ssize_t count = ::recv(from.socket.get(), spares.buffer.data(), spares.buffer.size(), 0);
    if (count < 0 && errno == EAGAIN) {
        from.readable = false;
    } else if (count < 0 || (count == 0 && from.failed)) {
        // After a write has taken a socket's error, a read sees what looks like an orderly end.
        broken_ = from.failed = true;
    } else if (count == 0) {
        ended_ = true;
    } else {
        bulk_ = size_t(count) == spares.buffer.size();
        from.readable = bulk_ || from.read_to_the_end;
        // The end follows at once, and may share the last bytes' packet. A reset would discard them.
        const int more = from.hung_up && !from.failed && !bulk_ ? MSG_MORE : 0;
        const size_t sent = written(::send(to.socket.get(), bytes, count, MSG_NOSIGNAL | more), to);
        unsent_.assign(bytes + sent, count - sent);
    }
}

void Flow::splice_in(Side& from, Side& to, Spares& spares) {
    std::optional<Pipe> pipe = spares.take_pipe();
    if (!pipe) return copy(from, to, spares);
    const ssize_t count =
        ::splice(from.socket.get(), nullptr, pipe->writer.get(), nullptr, pipe_size, SPLICE_F_NONBLOCK);
    if (count > 0) {
        bulk_ = size_t(count) >= least_worth_splicing;
        pipe_ = std::move(pipe);
        piped_ = count;
        return;
    }
    if (count < 0 && errno == EAGAIN && !from.read_to_the_end) {
        from.readable = false;
    } else {
        // splice() stops at urgent data as it does at the end, so recv() has the last word.
        from.failed = from.failed || (count < 0 && errno != EAGAIN);
        bulk_ = false;
    }
    spares.give_back(std::move(*pipe));
}

void Flow::flush(Side& to, Spares& spares) {
    if (!pipe_) {
        unsent_.erase(0, written(::send(to.socket.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL), to));
        if (unsent_.empty()) unsent_.shrink_to_fit();
        return;
    }
    piped_ -= written(::splice(pipe_->reader.get(), nullptr, to.socket.get(), nullptr, piped_, SPLICE_F_NONBLOCK), to);
    if (piped_ > 0) return;
    spares.give_back(std::move(*pipe_));
    pipe_.reset();
}

}  // namespace blackstart::proxy
