#include "tests/simulation/elected_process.hpp"

#include "tests/simulation/site.hpp"

namespace blackstart::simulation {
namespace {

constexpr Duration retry_period = 2s, renew_deadline = 10s;
constexpr int64_t lease_seconds = 15;

bool reaches_api(const Machine& machine) {
    const Process* proxy = machine.init->process("proxy");
    return proxy && proxy->serves();
}

}  // namespace

ElectedProcess::ElectedProcess(Machine& machine, const Unit& unit)
    : Process(machine, unit),
      program_(unit.command.front()),
      identity_(fmt::format("{}_{}", unit.hostname, pid)),
      elects_(flag_of(unit, "leader-elect") != "false"),
      election_(machine.site.elections[program_]) {}

Result<> ElectedProcess::start() {
    elects_ ? try_to_lead() : work();
    return {};
}

void ElectedProcess::work() {
    election_.working[pid] = machine_.name();
    if (election_.working.size() == 1) return;
    machine_.site.violate(fmt::format("two of {} work at once: on {} and {}", program_,
                                      election_.working.begin()->second, election_.working.rbegin()->second));
}

void ElectedProcess::try_to_lead() {
    const Instant now = machine_.now();
    if (reaches_api(machine_)) {
        if (std::exchange(observed_, election_.version) != election_.version) observed_at_ = now;
        const lease::Lease& lease = election_.lease;
        if (lease.holder.empty() || lease.holder == identity_ || now - observed_at_ >= lease.seconds * 1s) {
            if (lease.holder != identity_) machine_.site.note(&machine_, "{}: leads", program_);
            election_.lease = {identity_, lease_seconds};
            observed_ = ++election_.version;
            renewed_at_ = now;
            work();
        }
    }
    const bool leads = election_.working.contains(pid);
    if (leads && now - renewed_at_ >= retry_period + renew_deadline) return exit("leaderelection lost");
    after(retry_period + (leads ? 0ms : machine_.site.up_to(2400ms)), [this] { try_to_lead(); });
}

LeaseProcess::LeaseProcess(Machine& machine, const Strings& command, std::function<void(const Exit&)> on_end)
    : Process(machine, {}),
      candidate_(from_json_text<lease::Job>(command.back()).value().candidate),
      is_starting_(command.at(2) == "take"),
      on_end_(std::move(on_end)) {
    after(machine.site.up_to(100ms), [this] { decide(); });
}

void LeaseProcess::decide() {
    using lease::Move;
    if (!reaches_api(machine_)) return finish("no answer from the API");
    Election& election = machine_.site.elections[candidate_.lease];
    const Move move = (is_starting_ ? lease::before_start : lease::after_stop)(candidate_, election.lease);
    if (move == Move::leave) return finish("");
    if (move == Move::refuse) return finish("another's claim stands");
    const Duration wait = move == Move::outwait ? election.lease.seconds * 1s : 0s;
    after(wait + machine_.site.up_to(100ms), [this, &election, move, read = election.version] {
        if (!reaches_api(machine_) || election.version != read) return finish("the write has failed");
        election.lease = move == Move::free ? lease::Lease{"", 1} : lease::claim_of(candidate_);
        ++election.version;
        machine_.site.note(&machine_, "{}: is held by \"{}\"", candidate_.lease, election.lease.holder);
        finish("");
    });
}

// The callback destroys this process.
void LeaseProcess::finish(const std::string& refusal) {
    std::exchange(on_end_, nullptr)({refusal.empty(), refusal, refusal});
}

}  // namespace blackstart::simulation
