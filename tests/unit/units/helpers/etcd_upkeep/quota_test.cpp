#include <set>

#include "supervisor/base/text.hpp"
#include "tests/unit/support/support.hpp"
#include "units/clients/etcd/answer.hpp"
#include "units/helpers/etcd_upkeep/quota_keeper.hpp"

namespace blackstart::testing {
namespace {

using namespace upkeep;

// Three voters and a learner at their quota of 100 MiB, as member 2 sees them. Each one's port is its id.
struct FullEtcd {
    Json status(const std::string& id) const {
        Json errors = Json::array();
        for (const auto& member : alarmed) errors.push_back(fmt::format("memberID:{} alarm:{} ", member, alarm));
        return {{"header", {{"member_id", id}, {"revision", std::to_string(revision)}}},
                {"leader", leader},
                {"dbSize", std::to_string(sizes.at(id) * mebibyte)},
                {"errors", errors}};
    }

    Result<Json> call(const std::string& id, const std::string& path, const Json& body) {
        if (faults.contains(id)) return Failure(faults.at(id));
        if (path == etcd::MemberStatus::path) return status(id);
        Json answer;
        if (path.ends_with("/list")) {
            for (const std::string each : {"3", "4", "1", "2"}) {
                answer["members"].push_back({{"ID", each},
                                             {"name", "m" + each},
                                             {"clientURLs", Json::array({"https://192.0.2.1:" + each})},
                                             {"isLearner", each == "4"}});
            }
        } else if (path.ends_with("/compaction")) {
            done.push_back("compact " + id);
            for (const auto& [member, size] : std::exchange(uncommitted, {})) sizes[member] += size;
            if (std::exchange(compacted, revision) == revision)
                return read_etcd_answer(400, R"({"message": "mvcc: required revision has been compacted"})");
        } else if (path.ends_with("/defragment")) {
            done.push_back("defragment " + id);
            sizes[id] = live;
            leader = next_leader;
            now += 10s;
        } else if (string_at(body, "/action") == "GET") {
            for (const auto& member : alarmed) answer["alarms"].push_back({{"memberID", member}, {"alarm", alarm}});
        } else {
            alarmed.erase(string_at(body, "/memberID"));
        }
        return answer;
    }

    std::string pass() {
        keeper.pass();
        return join(std::exchange(done, {}), ", ");
    }

    std::map<std::string, size_t> sizes{{"1", 100}, {"2", 100}, {"3", 100}}, uncommitted;
    std::map<std::string, Error> faults;
    std::set<std::string> alarmed{"1", "3", "9"};  // the last was removed
    std::string alarm = "NOSPACE", leader = "2", next_leader = "2", problem;
    size_t live = 10;
    int revision = 5, compacted = 0;
    Result<> room;
    Instant now{};
    Strings done;
    QuotaKeeper keeper{{.call = [this](const Endpoint& to, const std::string& path, const Json& body,
                                       Duration) { return call(std::to_string(to.port), path, body); },
                        .check_room = [this](int64_t) { return room; },
                        .report = [this](const std::string& words) { problem = words; },
                        .now = [this] { return now; }},
                       {"127.0.0.1", 2},
                       100 * mebibyte};
};

}  // namespace

TEST_CASE("the leader shrinks each voter in turn, clears every alarm, and then does nothing") {
    FullEtcd etcd;
    CHECK(etcd.pass() == "compact 1, defragment 1, compact 2, defragment 2, compact 3, defragment 3");
    CHECK(etcd.alarmed.empty());
    CHECK(etcd.problem == "");
    CHECK(etcd.pass() == "");
}

TEST_CASE("a member whose size lags behind its writes is shrunk too") {
    FullEtcd etcd;
    etcd.sizes["1"] = 20;
    etcd.uncommitted["1"] = 80;
    CHECK(etcd.pass() == "compact 2, defragment 2, compact 3, defragment 3, compact 1, defragment 1");
    CHECK(etcd.alarmed.empty());
}

TEST_CASE("a member that does not lead names the alarm, and leaves the work alone") {
    for (const char* leader : {"1", ""}) {
        FullEtcd etcd;
        etcd.leader = leader;
        CHECK(etcd.pass() == "");
        CHECK(mentions(etcd.problem, "NOSPACE"));
    }
    FullEtcd deposed;
    deposed.next_leader = "3";
    CHECK(deposed.pass() == "compact 1, defragment 1");
    CHECK(deposed.alarmed.size() == 3);
}

TEST_CASE("data that does not fit keeps the alarm, gets advice, and is tried again only after a deletion") {
    FullEtcd etcd;
    etcd.live = 97;
    CHECK(etcd.pass() == "compact 1, defragment 1");
    etcd.now += 1h;
    CHECK(etcd.pass() == "");
    CHECK(mentions(etcd.problem, "97.0 MiB of a quota of 100.0 MiB"));
    CHECK(mentions(etcd.problem, "quota-backend-bytes=209715200"));
    ++etcd.revision;
    CHECK(etcd.pass() == "compact 1, defragment 1");
    ++etcd.revision;
    etcd.live = 20;
    CHECK(etcd.pass() == "");  // too soon
    etcd.now += 90s;
    etcd.pass();
    CHECK(etcd.alarmed.empty());
}

TEST_CASE("a raised quota clears the alarm without a defragmentation") {
    FullEtcd etcd;
    for (auto& size : etcd.sizes) size.second = 30;
    CHECK(etcd.pass() == "");
    CHECK(etcd.alarmed.empty());
}

TEST_CASE("a member that is down is passed over, and one that is busy is waited for") {
    FullEtcd etcd;
    etcd.faults["1"] = {"timed out", ETIMEDOUT};
    CHECK(etcd.pass() == "");
    CHECK(mentions(etcd.problem, "timed out"));
    etcd.faults["1"] = {"refused", EHOSTDOWN};
    CHECK(etcd.pass() == "compact 2, defragment 2, compact 3, defragment 3");
    CHECK(etcd.alarmed.empty());
}

TEST_CASE("a disk with no room for the copy is not defragmented") {
    FullEtcd etcd;
    etcd.room = fail("make room there");
    CHECK(etcd.pass() == "compact 1, defragment 1, compact 2");
    CHECK(mentions(etcd.problem, "cannot defragment m2: make room there"));
    CHECK(etcd.alarmed.size() == 3);
}

TEST_CASE("corruption is named, and never cleared") {
    FullEtcd etcd;
    etcd.alarm = "CORRUPT";
    CHECK(etcd.pass() == "");
    CHECK(mentions(etcd.problem, "CORRUPT"));
    CHECK(etcd.alarmed.size() == 3);
}

}  // namespace blackstart::testing
