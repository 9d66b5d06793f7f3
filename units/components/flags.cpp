#include "units/components/flags.hpp"

#include "units/settings/argument.hpp"

namespace blackstart {

std::optional<std::string> given_flag(const Strings& overrides, std::string_view name) {
    std::optional<std::string> last;
    for (const auto& text : overrides) {
        const Argument argument = Argument::parse(text);
        if (argument.name != name || (last && argument.place == Argument::Place::before)) continue;
        last = argument.value.value_or("true");
    }
    return last;
}

bool replaces_flag(const Strings& overrides, std::string_view name) {
    return std::any_of(overrides.begin(), overrides.end(), [&](const std::string& text) {
        const Argument argument = Argument::parse(text);
        return argument.name == name && argument.place == Argument::Place::instead;
    });
}

Flags::Flags(Strings overrides, const List& ours) : overrides_(std::move(overrides)) {
    add(ours);
}

void Flags::add(const List& ours) {
    for (const auto& [name, value] : ours) {
        if (!replaces_flag(overrides_, name)) ours_.push_back(fmt::format("{}={}", name, value));
    }
}

std::string Flags::value(std::string_view name) const {
    return given_flag(in_order(), name).value_or("");
}

Strings Flags::in_order() const {
    Strings flags, after = ours_;
    for (const auto& text : overrides_) {
        const Argument argument = Argument::parse(text);
        (argument.place == Argument::Place::before ? flags : after).push_back(argument.flag());
    }
    flags.insert(flags.end(), after.begin(), after.end());
    return flags;
}

Endpoint Flags::listener(std::string_view address_flag, std::string_view port_flag) const {
    return reachable_locally({value(address_flag), parse_integer<uint16_t>(value(port_flag)).value_or(0)});
}

Strings Flags::own_arguments() const {
    Strings arguments;
    arguments.reserve(ours_.size());
    for (const auto& flag : ours_) arguments.push_back("--" + flag);
    return arguments;
}

Strings Flags::command(const Path& chosen_program, std::string_view usual_program) const {
    Strings command{chosen_program.empty() ? std::string(usual_program) : chosen_program.string()};
    for (const auto& flag : in_order()) command.push_back("--" + flag);
    return command;
}

Endpoint reachable_locally(Endpoint listener) {
    // Go listens on both families for either wildcard.
    const auto address = IpAddress::parse(listener.host);
    if (listener.host.empty() || (address && address->is_unspecified())) listener.host = "127.0.0.1";
    return listener;
}

std::optional<Probe> health_probe(HttpProbe check) {
    if (check.endpoint.port == 0) return std::nullopt;
    // TLS handshakes would be half of an idle supervisor's work. CoreDNS must get a new connection each time: after a
    // reload, it answers "Shutting down" on an old one.
    if (check.tls) check.connection_lifetime = 2min;
    return Probe{.check = std::move(check), .timeout = 5s, .interval = 10s};
}

std::string kubernetes_advice(std::string_view program) {
    return fmt::format("{}, or install {} from a Kubernetes release", components_advice, program);
}

}  // namespace blackstart
