#include <algorithm>
#include <climits>
#include <set>

#include "certs/crypto.hpp"
#include "tests/unit/support/support.hpp"
#include "units/facts/facts.hpp"
#include "units/helpers/etcd_upkeep/secrets_rewriter.hpp"

namespace blackstart::testing {
namespace {

// One member of etcd, the leader, with 30 plain Secrets and the apiservers a and b.
struct PlainSecrets {
    ScratchFolder data;
    Paths paths{data.path(), data.path()};
    std::map<std::string, std::string> keys;
    std::set<std::string> encrypting{"a", "b"};
    std::string refused, said;
    Strings upkeep;
    int calls_left = INT_MAX;  // before the power goes
    Result<> room;

    PlainSecrets() {
        must(store_fact(paths, Roster{.settings = {{"secrets-encryption", "true"}}}));
        must(store_fact(paths, Registry{.nodes = {{"a", {.name = "a", .apiserver = true}},
                                                  {"b", {.name = "b", .apiserver = true}}}}));
        for (int number = 0; number < 30; ++number)
            keys[fmt::format("/registry/secrets/default/s{}", number)] = "plain";
    }

    Result<Json> call_etcd(const std::string& path, const Json& body) {
        const auto text = [&](const std::string& pointer) {
            return must(certs::from_base64(string_at(body, pointer)));
        };
        Json answer{{"header", {{"member_id", "1"}}}, {"leader", "1"}, {"succeeded", true}};
        if (path == "/v3/kv/put") keys[text("/key")] = text("/value");
        if (path == "/v3/kv/txn") keys[text("/success/0/request_put/key")] = text("/success/0/request_put/value");
        if (path == "/v3/kv/deleterange") keys.erase(text("/key"));
        if (path.ends_with("/compaction") || path.ends_with("/defragment")) {
            CHECK(plain() == 0);
            upkeep.push_back(Path(path).filename());
        }
        if (path != "/v3/kv/range") return answer;
        const std::string end = body.contains("range_end") ? text("/range_end") : text("/key") + '\0';
        for (auto entry = keys.lower_bound(text("/key")); entry != keys.lower_bound(end); ++entry) {
            answer["more"] = answer["kvs"].size() == body.value("limit", size_t{1});
            if (answer["more"]) break;
            answer["kvs"].push_back(
                {{"key", certs::to_base64(entry->first)}, {"value", certs::to_base64(entry->second)}});
        }
        return answer;
    }

    Result<Json> call_apiserver(const NodeRecord& server, const io::HttpRequest& request) {
        const Strings parts = split(request.target.substr(0, request.target.find('?')), '/');
        const std::string key = fmt::format("/registry/secrets/{}/{}", parts.at(3), parts.at(5));
        if (parts.at(5) == refused) return fail("a webhook dislikes hunter2");
        keys[key] = encrypting.contains(server.name) ? "k8s:enc:aescbc" : "plain";
        if (request.method == "DELETE") keys.erase(key);
        return Json();
    }

    long plain() const {
        return std::count_if(keys.begin(), keys.end(), [](const auto& entry) { return entry.second == "plain"; });
    }

    // A new helper, until it has nothing to do at once.
    void run() {
        const auto powered = [this](auto call) -> Result<Json> { return calls_left-- > 0 ? call() : fail("no power"); };
        upkeep::SecretsRewriter rewriter(
            {[&](const Endpoint&, const std::string& path, const Json& body, Duration) {
                 return powered([&] { return call_etcd(path, body); });
             },
             [&](const NodeRecord& server, const io::HttpRequest& request) {
                 return powered([&] { return call_apiserver(server, request); });
             },
             [this](int64_t) { return room; }, [this](const std::string& problem) { said = problem; }},
            paths, {});
        while (rewriter.pass() == 0ms) continue;
    }
};

TEST_CASE_FIXTURE(PlainSecrets, "Secrets are rewritten, then the member is compacted and defragmented, once") {
    run();
    run();
    CHECK(plain() == 0);
    CHECK(upkeep == Strings{"compaction", "defragment"});
    CHECK(said.empty());
}

TEST_CASE("the rewrite resumes after a cut at any call") {
    for (int calls = 0;; ++calls) {
        PlainSecrets cluster;
        cluster.calls_left = calls;
        cluster.run();
        if (cluster.calls_left >= 0) break;
        cluster.calls_left = INT_MAX;
        cluster.run();
        REQUIRE(cluster.plain() == 0);
        REQUIRE(cluster.upkeep.back() == "defragment");
        REQUIRE(cluster.said.empty());
    }
}

TEST_CASE_FIXTURE(PlainSecrets, "the rewrite is not recorded as done, and says why") {
    std::string reason;
    SUBCASE("while an apiserver writes in the clear") {
        encrypting.erase("a");
        reason = "the apiserver on a to encrypt";
    }
    SUBCASE("while one Secret is refused") {
        refused = "s1";
        reason = "default/s1";
    }
    SUBCASE("on a full disk") {
        room = fail("no room");
        reason = "no room";
    }
    SUBCASE("in another member's turn") {
        keys["/blackstart/encryption/turn"] = "2";
        reason = "turn";
    }
    run();
    CHECK(upkeep.empty());
    CHECK(mentions(said, reason));
    CHECK_FALSE(mentions(said, "hunter2"));
    if (!refused.empty()) CHECK(plain() == 1);
}

TEST_CASE_FIXTURE(PlainSecrets, "etcd is not asked where encryption is off, or always was on") {
    SUBCASE("off") {
        must(store_fact(paths, Roster{.settings = {{"secrets-encryption", "false"}}}));
    }
    SUBCASE("founded with it") {
        must(store_fact(paths, Registry{.head = {.founded_encrypted = true}}));
    }
    run();
    CHECK(calls_left == INT_MAX);
}

}  // namespace
}  // namespace blackstart::testing
