#include "supervisor/base/finding.hpp"

#include <map>

#include "supervisor/base/json.hpp"
#include "supervisor/base/text.hpp"

namespace blackstart {
namespace {

constexpr size_t most_of_a_code = 8, most_findings = 32;
constexpr size_t longest_message = 2000, longest_advice = 400, longest_subject = 300;

std::string fit_to_show(const std::string& text, size_t limit) {
    return shortened(printable(text), limit);
}

}  // namespace

void to_json(Json& json, const Finding& finding) {
    json = {{"code", finding.code},
            {"message", finding.message},
            {"advice", finding.advice},
            {"subject", finding.subject},
            {"is_note", finding.is_note}};
}

void from_json(const Json& json, Finding& finding) {
    finding = {string_at(json, "/code"), string_at(json, "/message"), string_at(json, "/advice"),
               string_at(json, "/subject"), json_at(json, "/is_note") == true};
}

Findings bounded(const Findings& findings) {
    Findings kept;
    std::map<std::string, size_t> shown, left_out;
    for (const Finding& given : findings) {
        Finding finding{given.code, fit_to_show(given.message, longest_message),
                        fit_to_show(given.advice, longest_advice), fit_to_show(given.subject, longest_subject),
                        given.is_note};
        if (finding.message.empty() || contains(kept, finding)) continue;
        // The first of a code always stays, or a flood of one kind would hide an alert on another.
        size_t& count = shown[finding.code];
        if (count > 0 && (count == most_of_a_code || kept.size() >= most_findings)) {
            ++left_out[finding.code];
            continue;
        }
        ++count;
        kept.push_back(std::move(finding));
    }
    for (auto last = kept.rbegin(); last != kept.rend(); ++last) {
        if (const auto more = left_out.extract(last->code))
            last->message += fmt::format(" (and {} more of this kind)", more.mapped());
    }
    return kept;
}

}  // namespace blackstart
