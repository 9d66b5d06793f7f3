#include "units/check/programs.hpp"

#include <functional>
#include <list>
#include <set>

#include "supervisor/process/command.hpp"
#include "supervisor/process/surroundings.hpp"
#include "units/components/host_facts.hpp"
#include "units/facts/program_version.hpp"

namespace blackstart::check {
namespace {

constexpr Duration answer_deadline = 6s;

struct Question {
    const Unit* unit = nullptr;
    Strings arguments{};
    std::function<void(const Result<Command::Outcome>&)> on_answer{};
};

// A few at a time, as each Kubernetes program takes tens of megabytes.
void ask_all(const Surroundings& surroundings, const std::vector<Question>& questions) {
    constexpr size_t most_at_once = 4;
    if (questions.empty()) return;
    io::Loop loop;
    Reaper reaper(loop);
    std::list<Command> commands;
    size_t answered = 0;
    std::function<void()> ask_next = [&] {
        if (commands.size() == questions.size()) return;
        const Question* question = &questions[commands.size()];
        Unit unit = *question->unit;
        unit.directory.clear();  // it may not exist before the first start
        Strings command = question->arguments;
        command.insert(command.begin(), unit.command.front());
        commands.emplace_back(reaper, surroundings.prepare(unit, command), answer_deadline,
                              [&, question](const Result<Command::Outcome>& outcome) {
                                  question->on_answer(outcome);
                                  if (++answered == questions.size()) loop.stop();
                                  ask_next();
                              });
    };
    for (size_t count = 0; count < most_at_once; ++count) ask_next();
    loop.run();
}

bool help_lists(std::string_view help, const std::string& flag) {
    const auto is_followed_by = [&](const char* end) { return help.find("--" + flag + end) != std::string_view::npos; };
    return is_followed_by(" ") || is_followed_by("\n");
}

struct PassThrough {
    std::string_view unit, key;
    Strings Settings::*flags;
};
constexpr PassThrough pass_throughs[]{
    {"etcd", "etcd-arg", &Settings::etcd_args},
    {"apiserver", "kube-apiserver-arg", &Settings::apiserver_args},
    {"controller-manager", "kube-controller-manager-arg", &Settings::controller_manager_args},
    {"scheduler", "kube-scheduler-arg", &Settings::scheduler_args},
    {"kubelet", "kubelet-arg", &Settings::kubelet_args},
    {"kube-proxy", "kube-proxy-arg", &Settings::kube_proxy_args}};

class ProgramChecker {
public:
    ProgramChecker(const Settings& settings, Findings& findings) : settings_(settings), findings_(findings) {}

    void check_upstream(const Unit& unit) {
        if (!locate(unit, unit.command.front(), unit.install_advice)) return;
        const size_t index = findings_.programs.size() - 1;
        questions_.push_back({&unit, {"--version"}, [this, index](const Result<Command::Outcome>& outcome) {
                                  take_version(findings_.programs[index], outcome);
                              }});
        for (const auto& entry : pass_throughs) {
            if (entry.unit == unit.name && !(settings_.*entry.flags).empty()) ask_for_help(unit, entry);
        }
    }

    bool locate(const Unit& unit, const std::string& program, std::string_view advice) {
        const auto path = surroundings_.find_program(unit, program);
        findings_.programs.push_back({.name = Path(program).filename(), .path = path.value_or(Path())});
        if (!path) findings_.lacks.push_back(fmt::format("the program {}, for {}: {}", program, unit.name, advice));
        return path.has_value();
    }

    void ask() {
        while (!questions_.empty()) ask_all(surroundings_, std::exchange(questions_, {}));
        findings_.warnings.insert(findings_.warnings.end(), warnings_.begin(), warnings_.end());
    }

private:
    void take_version(Program& program, const Result<Command::Outcome>& outcome) {
        if (outcome && outcome->termination.success()) {
            program.version = version_in(outcome->output);
        } else if (!outcome && outcome.error().code != ETIMEDOUT) {
            findings_.lacks.push_back(fmt::format("a {} that runs here: {}", program.name, outcome.error().message));
        } else {
            warnings_.insert(fmt::format("{} --version: {}", program.path,
                                         outcome ? outcome->complaint() : outcome.error().message));
        }
    }

    void ask_for_help(const Unit& unit, const PassThrough& entry) {
        const auto on_help = [this, &unit, &entry](const Result<Command::Outcome>& outcome) {
            if (!outcome) {
                warnings_.insert(fmt::format("{}: not checked: {}", entry.key, outcome.error().message));
                return;
            }
            std::set<std::string> names;
            for (const auto& flag : settings_.*entry.flags) names.insert(flag.substr(0, flag.find('=')));
            for (const auto& name : names) {
                if (!help_lists(outcome->output, name)) ask_about_flag(unit, entry, name);
            }
        };
        questions_.push_back({&unit, {"--help"}, on_help});
    }

    // The help omits hidden and deprecated flags, so the program's own parser has the last word. The "=" keeps the
    // flag from taking "--help" for its value, after which the component would start.
    void ask_about_flag(const Unit& unit, const PassThrough& entry, const std::string& name) {
        const auto on_answer = [this, &unit, &entry, name](const Result<Command::Outcome>& outcome) {
            const auto says = [&](std::string_view words) { return outcome->output.find(words) != std::string::npos; };
            if (!outcome) {
                warnings_.insert(fmt::format("{}: --{} not checked: {}", entry.key, name, outcome.error().message));
            } else if (says("unknown flag") || says("flag provided but not defined")) {
                warnings_.insert(fmt::format("{}: the installed {} has no flag --{}, and will not start; remove it",
                                             entry.key, unit.command.front(), name));
            }
        };
        questions_.push_back({&unit, {"--" + name + "=", "--help"}, on_answer});
    }

    const Settings& settings_;
    Findings& findings_;
    Surroundings surroundings_{.program_folders = {bundle_folder()}};
    std::vector<Question> questions_;
    std::set<std::string> warnings_;  // sorted, as the answers come in any order
};

}  // namespace

void check_programs(const Settings& settings, const std::vector<Unit>& built_in, const std::vector<Unit>& operators,
                    Findings& findings) {
    ProgramChecker checker(settings, findings);
    for (const auto& unit : built_in) {
        if (!unit.is_helper) checker.check_upstream(unit);
        if (unit.name == "addons") checker.locate(unit, "kubectl", "install it from a Kubernetes release");
        if (unit.name == "images") {
            checker.locate(unit, program_in(settings.containerd_path.parent_path(), "ctr"),
                           "install the package containerd");
        }
    }
    for (const auto& unit : operators) checker.locate(unit, unit.command.front(), "install it, or mend the unit file");
    checker.ask();
}

}  // namespace blackstart::check
