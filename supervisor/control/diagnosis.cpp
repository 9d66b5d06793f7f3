#include "supervisor/control/diagnosis.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "supervisor/base/json.hpp"
#include "supervisor/control/rows.hpp"

namespace blackstart::control {
namespace {

class Explanation {
public:
    Explanation(const std::vector<UnitStatus>& rows, bool colour) : colour_(colour) {
        for (const UnitStatus& row : rows) rows_[row.name] = &row;
    }

    bool covers(const std::string& name) const { return shown_.contains(name); }
    const std::string& text() const { return text_; }

    // Their causes come after them.
    const std::vector<const UnitStatus*>& followed() const { return followed_; }

    void follow(const std::string& name) {
        std::vector<std::pair<std::string, size_t>> pending{{name, 0}};
        while (!pending.empty()) {
            const auto next = std::move(pending.back());
            pending.pop_back();
            const auto found = rows_.find(next.first);
            if (found == rows_.end() || !show(*found->second, next.second)) continue;
            const Strings& causes = found->second->causes;
            for (auto cause = causes.rbegin(); cause != causes.rend(); ++cause) {
                pending.emplace_back(*cause, next.second + 1);
            }
        }
    }

private:
    // Returns whether its causes are still to be shown.
    bool show(const UnitStatus& row, size_t depth) {
        if (depth > 0 && is_ready(row.state)) return false;
        const std::string indent(2 * std::min<size_t>(depth, 10), ' ');
        UnitStatus bare = row;
        if (row.state == State::running) bare.reason.clear();  // Its findings say that.
        const bool first = shown_.insert(row.name).second;
        text_ += fmt::format("{}{} is {}{}\n", indent, printable(row.name),
                             painted(row.state, std::string(state_name(row.state)), colour_),
                             first ? ": " + description_of(bare) : " (see above)");
        if (!first) return false;
        followed_.push_back(&row);
        for (const std::string& advice : row.advice) text_ += fmt::format("{}  -> {}\n", indent, printable(advice));
        return true;
    }

    bool colour_;
    std::map<std::string, const UnitStatus*> rows_;
    std::set<std::string> shown_;
    std::vector<const UnitStatus*> followed_;
    std::string text_;
};

Explanation explanation_of(const std::vector<UnitStatus>& rows, const Strings& asked, bool colour) {
    Explanation explanation(rows, colour);
    for (const std::string& name : asked) explanation.follow(name);
    if (!asked.empty()) return explanation;

    std::set<std::string> causes;
    for (const UnitStatus& row : rows) causes.insert(row.causes.begin(), row.causes.end());
    // The first round starts from the ends of the chains; the second finds units that provide for each other.
    for (const bool ends_only : {true, false}) {
        for (const UnitStatus& row : rows) {
            const bool wanted = !is_ready(row.state) && !(ends_only && causes.contains(row.name));
            if (wanted && !explanation.covers(row.name)) explanation.follow(row.name);
        }
    }
    return explanation;
}

}  // namespace

std::vector<UnitFinding> findings_of(const std::vector<UnitStatus>& rows, const Strings& asked) {
    std::vector<UnitFinding> found;
    std::map<std::string, std::string> first_on;  // the unit that has spoken of each subject
    for (const UnitStatus& row : rows) {
        if (!asked.empty() && !contains(asked, row.name)) continue;
        for (const Finding& finding : row.findings) {
            if (finding.subject.empty() || first_on.try_emplace(finding.subject, row.name).first->second == row.name)
                found.push_back({row.name, finding});
        }
    }
    std::stable_partition(found.begin(), found.end(), [](const UnitFinding& one) { return !one.finding.is_note; });
    return found;
}

size_t count_warnings(const std::vector<UnitFinding>& findings) {
    return std::count_if(findings.begin(), findings.end(), [](const UnitFinding& one) { return !one.finding.is_note; });
}

std::string state_line(const UnitStatus& row) {
    return fmt::format("{} is {}: {}", row.name, state_name(row.state), row.reason);
}

std::string explain_why(const std::vector<UnitStatus>& rows, const Strings& asked, bool colour) {
    const std::vector<UnitFinding> findings = findings_of(rows, asked);
    std::string text = explanation_of(rows, asked, colour).text();
    if (text.empty() && asked.empty())
        text = count_warnings(findings) == 0 ? "Every unit is ready.\n" : "The units run, but not all is well.\n";
    for (const auto& [unit, finding] : findings) {
        const std::string level = finding.is_note ? "note" : painted(State::waiting, "warning", colour);
        const std::string about = finding.subject.empty() && !finding.is_note ? unit + ": " : "";
        text +=
            fmt::format("{}: {}\n", level, printable(fmt::format("{}{} [{}]", about, finding.message, finding.code)));
        if (!finding.advice.empty()) text += fmt::format("  -> {}\n", printable(finding.advice));
    }
    return text;
}

std::string why_json(const std::string& node, const std::vector<UnitStatus>& rows, const Strings& asked) {
    Json answer{{"node", node}, {"units", Json::array()}, {"warnings", Json::array()}, {"notes", Json::array()}};
    const Explanation explanation = explanation_of(rows, asked, false);
    for (const UnitStatus* row : explanation.followed()) {
        if (is_ready(row->state)) continue;
        answer["units"].push_back({{"code", "unit-" + lower_case(state_name(row->state))},
                                   {"unit", row->name},
                                   {"message", printable(row->reason)},
                                   {"advice", printable(join(row->advice, "; "))},
                                   {"causes", row->causes}});
    }
    for (const auto& [unit, finding] : findings_of(rows, asked)) {
        answer[finding.is_note ? "notes" : "warnings"].push_back({{"code", finding.code},
                                                                  {"unit", unit},
                                                                  {"subject", finding.subject},
                                                                  {"message", printable(finding.message)},
                                                                  {"advice", finding.advice}});
    }
    return to_text(answer) + "\n";
}

}  // namespace blackstart::control
