#include "units/helpers/membership/live/program_watch.hpp"

#include "supervisor/base/json.hpp"
#include "supervisor/process/surroundings.hpp"
#include "units/clients/versions/known_faults.hpp"
#include "units/clients/versions/version_question.hpp"

namespace blackstart {

ProgramWatch::ProgramWatch(kit::Helper& helper, Path list, Duration interval, TellVersions tell)
    : Routine(helper.routines, {.first_problem = ""}),
      list_(std::move(list)),
      interval_(interval),
      tell_(std::move(tell)),
      reaper_(helper.loop) {}

void ProgramWatch::step() {
    using Programs = std::map<std::string, std::string>;
    if (!std::exchange(has_waited_, true)) return rest(interval_);
    question_.reset();
    Findings faults;
    Programs versions;
    for (const auto& [name, command] : read_json_file<Programs>(list_).value_or(Programs{})) {
        const auto program = Surroundings{}.find_program({}, command);
        if (!program) continue;
        if (known_[name].binary != binary_identity(*program)) return ask(name, *program);
        faults.push_back(note("old-component", known_fault(name, known_[name].version)));
        if (!known_[name].version.empty()) versions[name] = known_[name].version;
    }
    set_findings(std::move(faults));
    tell_(versions);
    rest(interval_);
}

void ProgramWatch::ask(const std::string& name, const Path& program) {
    known_[name] = {.binary = binary_identity(program)};
    question_.emplace(reaper_, version_question(program), version_deadline,
                      [this, name](const Result<Command::Outcome>& outcome) {
                          known_[name].version = version_answered(outcome);
                          rest(0ms);
                      });
}

}  // namespace blackstart
