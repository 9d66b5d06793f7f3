#include <linux/filter.h>
#include <sys/socket.h>

#include <string>
#include <vector>

#include "certs/crypto.hpp"
#include "proxy/tcp.hpp"
#include "tests/unit/proxy/loopback.hpp"

namespace blackstart::proxy {
using namespace testing;

namespace {

struct Relayed : Loopback {
    // The only backend, if on this host, is not watched for silence.
    explicit Relayed(bool has_standby = false) {
        standby.refuse();
        start(has_standby ? BackendList{server.backend(), standby.backend(1)} : BackendList{server.backend()});
        client = connect();
        far = arrival(client, server);
    }

    // Writes until the path takes no more, and returns what it took.
    std::string fill(Peer& writer) {
        const std::string block = certs::random_bytes(mebibyte);
        std::string taken;
        int refusals = 0;
        until([&] {
            const ssize_t count = ::send(writer.socket.get(), block.data(), block.size(), MSG_NOSIGNAL);
            if (count > 0) taken.append(block, 0, count);
            refusals = count > 0 ? 0 : refusals + 1;
            return refusals > 30 || taken.size() > 200 * mebibyte;
        });
        REQUIRE_MESSAGE(refusals > 0, "the proxy reads without bound");
        return taken;
    }

    Server server, standby;
    Peer client, far;
};

struct Watched : Relayed {
    Watched() : Relayed(true) {}
};

size_t open_descriptors() {
    return must(list_folder("/proc/self/fd")).size();
}

// From now on the kernel discards this socket's packets unanswered, as if its host were gone.
void deafen(const Fd& socket) {
    sock_filter discard = BPF_STMT(BPF_RET | BPF_K, 0);
    const sock_fprog program{.len = 1, .filter = &discard};
    REQUIRE(::setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0);
}

}  // namespace

TEST_CASE_FIXTURE(Relayed, "bulk passes intact in both directions at once") {
    const std::string up = certs::random_bytes(24 * mebibyte + 1), down = certs::random_bytes(24 * mebibyte + 2);
    client.unsent = up;
    far.unsent = down;
    until([&] {
        for (Peer* peer : {&client, &far}) {
            peer->write();
            peer->read();
        }
        return far.received.size() >= up.size() && client.received.size() >= down.size();
    });
    CHECK((far.received == up));
    CHECK((client.received == down));
}

TEST_CASE_FIXTURE(Relayed, "messages of every size around the switch between copying and splicing pass") {
    for (const size_t size : {1, 32767, 32768, 1, 32769, 4095, 4096, 65536, 32768, 32768, 300000, 2}) {
        CHECK_MESSAGE(carries(client, far, certs::random_bytes(size)), size);
        CHECK_MESSAGE(carries(far, client, certs::random_bytes(size)), size);
    }
}

TEST_CASE_FIXTURE(Relayed, "one direction goes on after the other has ended") {
    Peer *first = &client, *second = &far;
    SUBCASE("the client ends first") {}
    SUBCASE("the backend ends first") {
        std::swap(first, second);
    }
    first->unsent = "last words";
    first->write();
    ::shutdown(first->socket.get(), SHUT_WR);
    until_closed(*second);
    CHECK(second->received == "last words");
    CHECK(second->ended);

    CHECK(carries(*second, *first, certs::random_bytes(mebibyte)));
    second->socket.reset();
    until_closed(*first);
    CHECK(first->ended);
    CHECK(proxy->connection_count() == 0);
}

TEST_CASE_FIXTURE(Relayed, "a reader that stalls holds the writer back, blocks nobody else and loses nothing") {
    const std::string sent = fill(far);
    far.socket.reset();
    Peer other = connect();
    Peer other_far = arrival(other, server);
    CHECK(carries(other_far, other, certs::random_bytes(mebibyte)));
    until_closed(client);
    CHECK(client.ended);
    CHECK((client.received == sent));
}

TEST_CASE_FIXTURE(Relayed, "a reset is passed on as a reset, after the last words") {
    Peer *quitter = &client, *other = &far;
    SUBCASE("from the client") {}
    SUBCASE("from the backend") {
        std::swap(quitter, other);
    }
    other->unsent = "unread";
    other->write();
    quitter->unsent = "no";
    quitter->write();
    cut_off(quitter->socket);
    until_closed(*other);
    CHECK(other->received == "no");
    CHECK(other->reset);
    CHECK(proxy->connection_count() == 0);
}

TEST_CASE_FIXTURE(Relayed, "a reset behind a full path still ends the connection") {
    fill(far);
    cut_off(far.socket);
    until_closed(client);
    CHECK(client.reset);
}

TEST_CASE_FIXTURE(Relayed, "urgent data does not stall what follows it") {
    SUBCASE("while copying") {}
    SUBCASE("while splicing") {
        REQUIRE(carries(client, far, std::string(48 * kibibyte, 'x')));
    }
    const std::string before(5000, 'b');
    ::send(client.socket.get(), before.data(), before.size(), 0);
    ::send(client.socket.get(), "!", 1, MSG_OOB);
    ::send(client.socket.get(), "after", 5, 0);
    until([&] {
        far.read();
        return far.received == before + "after";
    });
}

TEST_CASE_FIXTURE(Relayed, "idle connections hold their two sockets and no pipe, and closed ones nothing") {
    REQUIRE(carries(client, far, std::string(mebibyte, 'x')));
    const size_t before = open_descriptors();
    std::vector<Peer> peers;
    for (int count = 0; count < 20; ++count) {
        Peer near = connect();
        peers.push_back(arrival(near, server));
        REQUIRE(carries(near, peers.back(), std::string(mebibyte, 'x')));
        peers.push_back(std::move(near));
    }
    constexpr size_t spare_pipe = 2;
    CHECK(open_descriptors() <= before + 2 * peers.size() + spare_pipe);
    peers.clear();
    until([&] { return proxy->connection_count() == 1; });
    CHECK(open_descriptors() <= before + spare_pipe);
}

TEST_CASE_FIXTURE(Relayed, "a crowd that arrives within one turn is all let in") {
    std::vector<Peer> crowd(100);
    for (Peer& peer : crowd) peer = connect();
    until([&] { return proxy->connection_count() == crowd.size() + 1; });
    CHECK(carries(client, far, "still served"));
}

TEST_CASE_FIXTURE(Watched, "a backend whose kernel falls silent loses its connections") {
    deafen(server.socket);
    deafen(far.socket);
    until_closed(client);
    CHECK_FALSE(proxy->backends().at(0).passing);
    CHECK(client.reset);
}

TEST_CASE("a backend that neither reads nor accepts, but whose kernel answers, keeps its connections") {
    // With its backlog full a kernel ignores knocks, so only the connections themselves can speak for it.
    Watched idle, stuffed;
    stuffed.fill(stuffed.client);
    deafen(idle.server.socket);
    deafen(stuffed.server.socket);
    for (int turn = 0; turn < 100; ++turn) {
        idle.run_for(30ms);
        stuffed.run_for(30ms);
    }
    CHECK(idle.carries(idle.client, idle.far, "still here"));
    CHECK(stuffed.carries(stuffed.far, stuffed.client, "still here"));
}

}  // namespace blackstart::proxy
