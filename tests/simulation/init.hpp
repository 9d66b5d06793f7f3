#pragma once

#include "supervisor/engine/engine.hpp"
#include "tests/simulation/process.hpp"
#include "units/components/node_planner.hpp"

namespace blackstart::simulation {

// One boot of a supervisor: what supervisor/runtime does between the real planner and the real engine.
class Init : public Task {
public:
    explicit Init(Machine& machine);

    void file_changed(std::string_view path);
    void end(const std::string& unit, const std::string& why);
    void kill_any();

    Process* process(const std::string& unit) const;
    Process* listener(uint16_t port) const;
    bool all_ready() const { return !units_.empty() && unready_.empty(); }
    bool advises(const std::string& unit, std::string_view command) const;
    std::string describe(const std::string& unit) const;
    Strings describe_unready() const;

private:
    void ring() override { settle(); }
    void replan();
    void settle();
    void perform(const Action& action);
    void prepare(const Unit& unit);
    void end(const std::string& unit, const Exit& exit);
    void probe(const std::string& unit);
    void announce(const Action& action);
    void provide_files(const std::string& unit);

    const int boot_;
    Engine engine_;
    std::optional<NodePlanner> planner_;
    Strings units_;
    std::vector<Path> watched_;
    bool replanning_ = true;
    std::map<std::string, std::unique_ptr<Process>> processes_, hooks_;
    std::set<std::string> unready_;
    std::set<std::string> run_files_;  // they do not outlast a boot
};

}  // namespace blackstart::simulation
