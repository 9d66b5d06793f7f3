#pragma once

#include <list>

#include "tests/simulation/elected_process.hpp"
#include "tests/simulation/machine.hpp"
#include "tests/unit/units/helpers/membership/fake_etcd.hpp"

namespace blackstart::simulation {

class EtcdProcess;

struct EtcdCluster : membership::FakeEtcd {
    EtcdCluster();

    std::set<std::string> started;  // the ids of the members that have had a log
    std::vector<EtcdProcess*> processes;
};

// All that there is in one run.
class Site : public membership::FakeNetwork {
public:
    Site(uint32_t seed, bool traced);
    ~Site();
    Site(const Site&) = delete;
    Site& operator=(const Site&) = delete;

    // Not the standard distributions, whose numbers differ between libraries.
    size_t below(size_t limit) { return random() % limit; }
    bool one_in(size_t odds) { return below(odds) == 0; }
    Duration up_to(Duration limit) { return Duration(1 + below(limit.count())); }

    void after(Duration delay, std::function<void()> event) { events.emplace(now + delay, std::move(event)); }
    void run_for(Duration time);  // or until an invariant is broken
    WallTime true_time() const;

    template <class... Args>
    void note(const Machine* who, fmt::format_string<Args...> format, Args&&... args) {
        if (traced_) add_to_trace(who, fmt::format(format, std::forward<Args>(args)...));
    }
    void violate(const std::string& invariant);

    std::list<EtcdCluster> clusters;
    std::map<std::string, Election> elections;  // by program
    Raft raft{*this};
    std::deque<Machine> machines;
    std::deque<Machine> copies;  // of their disks, in other machines
    std::string authority;       // of the first node to enrol
    int last_pid = 0;
    std::string violation, trace;

private:
    void add_to_trace(const Machine* who, std::string_view text);

    const Instant began_ = now;
    bool traced_;
};

}  // namespace blackstart::simulation
