// `blackstart lease take|free -- JOB`, which runs before and after the controller-manager and the scheduler.

#include <thread>

#include "supervisor/base/log.hpp"
#include "supervisor/engine/unit.hpp"
#include "supervisor/io/dial.hpp"
#include "units/clients/kube/client.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/facts/lease_job.hpp"

namespace blackstart {
namespace {

using lease::Move;

constexpr const char* leases_path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";

class LeaseKeeper {
public:
    LeaseKeeper(lease::Job job, const kube::Api& api)
        : job_(std::move(job)), path_(fmt::format("{}/{}", leases_path, job_.candidate.lease)), client_(loop_, api) {}

    Result<> run(bool is_starting) {
        const Json stored = TRY(read());
        const lease::Lease lease{string_at(stored, "/spec/holderIdentity"),
                                 integer_at(stored, "/spec/leaseDurationSeconds")};
        const Move move = (is_starting ? lease::before_start : lease::after_stop)(job_.candidate, lease);
        if (move == Move::leave) return {};
        if (move == Move::refuse) {
            return fail(
                "{} still holds it as the only server; it gives it up once it has heard of this one, unless "
                "the unit is stopped there",
                lease.holder.substr(0, lease.holder.find('_')));
        }
        if (move == Move::outwait) TRY(outwait(stored, lease));
        // A supervisor may have started the program again since it stopped it, and this may be its Lease.
        if (is_listening()) return fail("a process still listens on {}", job_.listener);
        return write(stored, move == Move::free ? lease::Lease{"", 1} : lease::claim_of(job_.candidate));
    }

private:
    Result<Json> send(io::HttpRequest request) {
        Result<Json> outcome;
        client_.send(std::move(request), [&](const Result<Json>& answer) {
            outcome = answer;
            loop_.stop();
        });
        loop_.run();
        return outcome;
    }

    // It is null where there is no Lease yet.
    Result<Json> read() {
        Result<Json> stored = send(kube::get(path_));
        return !stored && stored.error().code == ENOENT ? Json() : stored;
    }

    // This is what any candidate does.
    Result<> outwait(const Json& stored, const lease::Lease& lease) {
        log::info("waiting {} s, to see that {} has stopped", lease.seconds, lease.holder);
        for (const Instant end = monotonic_now() + std::clamp<int64_t>(lease.seconds, 0, lease::claim_seconds) * 1s;
             monotonic_now() < end;) {
            std::this_thread::sleep_for(std::min<Duration>(1s, end - monotonic_now()));
            if (TRY(read()) != stored) return fail("{} still works, and renews its Lease", lease.holder);
        }
        return {};
    }

    bool is_listening() {
        const auto listener = Endpoint::parse(job_.listener);
        if (!listener) return false;
        bool answers = false;
        const io::Dial dial(loop_, *listener, 1s, [&](const Result<Fd>& socket) {
            answers = socket.has_value();
            loop_.stop();
        });
        loop_.run();
        return answers;
    }

    // It fails where the Lease has changed since it was read.
    Result<> write(Json stored, const lease::Lease& lease) {
        const bool is_new = stored.is_null();
        const std::string now = replace_all(format_rfc3339(wall_now()), "Z", ".000000Z");  // a MicroTime
        stored["metadata"]["name"] = job_.candidate.lease;
        stored["spec"].update({{"holderIdentity", lease.holder},
                               {"leaseDurationSeconds", lease.seconds},
                               {"acquireTime", now},
                               {"renewTime", now}});
        TRY(send(is_new ? kube::create(leases_path, stored) : kube::replace(path_, stored)));
        log::info("{} the Lease {}", lease.holder.empty() ? "freed" : "claimed", job_.candidate.lease);
        return {};
    }

    lease::Job job_;
    std::string path_;
    io::Loop loop_;
    kube::Client client_;
};

Result<> keep_lease(const Strings& arguments) {
    if (arguments.size() != 3 || (arguments[0] != "take" && arguments[0] != "free"))
        return fail("blackstart lease is run by the supervisor");
    const auto job = TRY(from_json_text<lease::Job>(arguments[2]));
    const kube::Api api = TRY(kube::local_api({job.data_dir}, job.identity, job.proxy_port));
    return with_context("the Lease " + job.candidate.lease, LeaseKeeper(job, api).run(arguments[0] == "take"));
}

}  // namespace

int lease_main(const Strings& arguments) {
    const Result<> kept = keep_lease(arguments);
    if (!kept) fmt::print(stderr, "{}\n", printable(kept.error().message));
    return kept ? 0 : exit_refusal;
}

}  // namespace blackstart
