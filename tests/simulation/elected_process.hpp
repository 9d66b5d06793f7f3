#pragma once

#include <map>

#include "tests/simulation/process.hpp"
#include "units/facts/lease_job.hpp"

namespace blackstart::simulation {

// A Lease in the API, and who works on the strength of it.
struct Election {
    lease::Lease lease{};
    uint64_t version = 0;                  // A write counts only if this is still as it was read.
    std::map<int, std::string> working{};  // machines, by the PID of their process
};

// The controller-manager or the scheduler, which holds an election as client-go does, unless it is told not to.
class ElectedProcess : public Process {
public:
    ElectedProcess(Machine& machine, const Unit& unit);
    ~ElectedProcess() override { election_.working.erase(pid); }

private:
    Result<> start() override;
    void try_to_lead();
    void work();

    const std::string program_, identity_;
    const bool elects_;
    Election& election_;
    std::optional<uint64_t> observed_;
    Instant observed_at_{}, renewed_at_{};
};

// `blackstart lease`, by the product's rules.
class LeaseProcess : public Process {
public:
    LeaseProcess(Machine& machine, const Strings& command, std::function<void(const Exit&)> on_end);

private:
    void decide();
    void finish(const std::string& refusal);

    const lease::Candidate candidate_;
    const bool is_starting_;
    std::function<void(const Exit&)> on_end_;
};

}  // namespace blackstart::simulation
