#include "units/helpers/membership/tunnel/tunnel.hpp"

#include <sys/socket.h>

#include <list>

#include "tests/unit/support/run_until.hpp"
#include "tests/unit/support/support.hpp"
#include "units/helpers/membership/tunnel/splice.hpp"

namespace blackstart::membership {
namespace {

using testing::run_until;

std::pair<Fd, Fd> socket_pair() {
    std::array<int, 2> ends{};
    REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
    return {Fd(ends[0]), Fd(ends[1])};
}

struct Talker {
    Talker(io::Loop& loop, Fd socket)
        : stream(loop, std::move(socket),
                 {.on_data = [this](std::string_view bytes) { heard += bytes; },
                  .on_end = [this](const Result<>&) { has_ended = true; }}) {}
    std::string heard;
    bool has_ended = false;
    io::Stream stream;
};

std::string numbered_text(size_t size) {
    std::string text;
    while (text.size() < size) text += std::to_string(text.size());
    return text;
}

struct TwoEnds {
    TwoEnds() {
        auto link = socket_pair();
        server.emplace(loop, io::Stream(loop, std::move(link.first), {}), std::nullopt, [this] { server.reset(); });
        node.emplace(loop, io::Stream(loop, std::move(link.second), {}), Endpoint{"127.0.0.1", kubelet->port()},
                     [this] { node.reset(); });
    }

    // Returns the caller's end, or nothing where it was refused.
    Talker* call() {
        auto ends = socket_pair();
        std::optional<bool> outcome;
        server->open([&](bool is_connected) -> std::optional<io::Stream> {
            outcome = is_connected;
            if (!is_connected) return std::nullopt;
            return io::Stream(loop, std::move(ends.first), {});
        });
        const size_t before = answerers.size();
        run_until(loop, [&] { return outcome == false || (outcome && answerers.size() > before); });
        return *outcome ? &callers.emplace_back(loop, std::move(ends.second)) : nullptr;
    }

    // Runs until that writer gets no further.
    void run_until_stalled(const io::Stream& writer) {
        size_t last = 0;
        int turns = 0;
        run_until(loop, [&] {
            return (turns = std::exchange(last, writer.unsent()) == writer.unsent() ? turns + 1 : 0) > 100;
        });
    }

    io::Loop loop;
    std::list<Talker> callers, answerers;
    std::optional<io::Listener> kubelet{std::in_place, loop,
                                        testing::must(io::listen_tcp(testing::must(IpAddress::parse("127.0.0.1")), 0)),
                                        [this](Fd socket) { answerers.emplace_back(loop, std::move(socket)); }};
    std::optional<Tunnel> server, node;
    Lingering lingering{loop};
    std::optional<Splice> splice;
};

TEST_CASE_FIXTURE(TwoEnds, "a reader that stalls holds back its own writer, and no other") {
    const std::string text = numbered_text(32 * mebibyte);
    Talker& slow = *call();
    Talker& writer = answerers.back();
    slow.stream.pause(true);
    writer.stream.write(text);
    run_until_stalled(writer.stream);
    CHECK(writer.stream.unsent() > 16 * mebibyte);

    call()->stream.write("ping");
    run_until(loop, [&] { return answerers.back().heard == "ping"; });
    answerers.back().stream.write("pong");
    run_until(loop, [&] { return callers.back().heard == "pong"; });

    slow.stream.pause(false);
    run_until(loop, [&] { return writer.stream.unsent() == 0; });
    answerers.pop_front();
    run_until(loop, [&] { return slow.has_ended; });
    CHECK((slow.heard == text));
}

TEST_CASE_FIXTURE(TwoEnds, "each connection ends with its caller, or with the tunnel") {
    call();
    callers.clear();
    run_until(loop, [&] { return answerers.back().has_ended && server->is_idle() && node->is_idle(); });
    const Talker& caller = *call();
    node.reset();
    run_until(loop, [&] { return caller.has_ended; });
    CHECK_FALSE(server.has_value());
}

TEST_CASE_FIXTURE(TwoEnds, "a kubelet that is down refuses the call, and the tunnel stays") {
    kubelet.reset();
    CHECK(call() == nullptr);
    run_until(loop, [&] { return server.value().is_idle() && node.value().is_idle(); });
}

TEST_CASE_FIXTURE(TwoEnds, "a splice holds back a writer, and delivers all before it ends") {
    auto one = socket_pair(), other = socket_pair();
    splice.emplace(io::Stream(loop, std::move(one.first), {}), io::Stream(loop, std::move(other.first), {}), lingering,
                   [&] { splice.reset(); });
    std::optional<Talker> writer(std::in_place, loop, std::move(one.second));
    Talker reader(loop, std::move(other.second));
    const std::string text = numbered_text(8 * mebibyte);
    reader.stream.pause(true);
    writer->stream.write(text);
    run_until_stalled(writer->stream);
    CHECK(writer->stream.unsent() > 4 * mebibyte);
    reader.stream.pause(false);
    run_until(loop, [&] { return writer->stream.unsent() == 0; });
    writer.reset();
    run_until(loop, [&] { return reader.has_ended; });
    CHECK((reader.heard == text));
}

TEST_CASE_FIXTURE(TwoEnds, "a slow reader that keeps pinging hears all that was said before its peer left") {
    Talker* reader = nullptr;
    size_t size = 16 * kibibyte;  // All of this has been passed on by the first ping.
    SUBCASE("through a tunnel") {
        reader = call();
    }
    SUBCASE("through a splice") {
        SUBCASE("that has passed all on") {}
        SUBCASE("that has yet to read some") {
            size = 8 * mebibyte;
        }
        auto one = socket_pair(), other = socket_pair();
        splice.emplace(io::Stream(loop, std::move(one.first), {}), io::Stream(loop, std::move(other.first), {}),
                       lingering, [&] { splice.reset(); });
        answerers.emplace_back(loop, std::move(one.second));
        reader = &callers.emplace_back(loop, std::move(other.second));
    }
    REQUIRE(reader != nullptr);
    const std::string text = numbered_text(size);
    reader->stream.pause(true);
    answerers.back().stream.write(text);
    run_until_stalled(answerers.back().stream);
    const size_t said = text.size() - answerers.back().stream.unsent();
    answerers.clear();
    for (int ping = 0; ping < 3; ++ping) {
        run_until_stalled(reader->stream);
        reader->stream.write("ping");
    }
    run_until_stalled(reader->stream);
    reader->stream.pause(false);
    run_until(loop, [&] { return reader->has_ended; });
    CHECK(reader->heard.size() == said);
}

}  // namespace
}  // namespace blackstart::membership
