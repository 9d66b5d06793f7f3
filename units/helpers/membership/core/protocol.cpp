#include "units/helpers/membership/core/protocol.hpp"

#include "units/helpers/membership/core/rules.hpp"

namespace blackstart::membership {
namespace {

constexpr std::array<std::pair<int, int>, 6> status_of_refusal{{{refusal::malformed, 400},
                                                                {refusal::unauthorised, 403},
                                                                {refusal::unknown, 404},
                                                                {refusal::conflict, 409},
                                                                {refusal::removed, 410},
                                                                {refusal::not_now, 503}}};

}  // namespace

std::vector<uint16_t> spare_kubelet_ports(const std::string& node_key) {
    constexpr uint16_t first = 10300, count = 2000;
    std::vector<uint16_t> ports;
    for (uint64_t hash = parse_integer<uint64_t>(change_mark(node_key), 16).value_or(0); ports.size() < 4;
         hash /= count)
        ports.push_back(static_cast<uint16_t>(first + hash % count));
    return ports;
}

Result<> check_protocol_version(std::string_view path) {
    const auto asked =
        path.starts_with("/v") ? parse_integer<int>(path.substr(2, path.find('/', 2) - 2)) : std::nullopt;
    if (!asked || *asked == protocol_version) return {};
    return refuse(refusal::unknown,
                  "this server speaks version {} of the join protocol, not version {}; upgrade blackstart on the "
                  "servers first",
                  protocol_version, *asked);
}

io::HttpResponse refusal_response(const Error& refusal, const Roster& others, const Strings& hints) {
    Json body{{"error", refusal.message}};
    if (!others.servers.empty()) body["roster"] = others;
    if (!hints.empty()) body["hints"] = hints;
    io::HttpResponse response = io::json_response(body);
    response.status = 503;
    for (const auto& [code, status] : status_of_refusal) {
        if (code == refusal.code) response.status = status;
    }
    return response;
}

Result<Json> read_answer(const io::HttpResponse& response) {
    auto body = parse_json(response.body);
    if (response.ok()) return body;
    Error error{body ? string_at(*body, "/error") : "", refusal::not_now};
    if (error.message.empty()) error.message = fmt::format("answered with status {}", response.status);
    for (const auto& [code, status] : status_of_refusal) {
        if (status == response.status) error.code = code;
    }
    return Failure(error);
}

}  // namespace blackstart::membership
