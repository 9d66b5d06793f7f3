#pragma once

#include "units/components/flags.hpp"
#include "units/components/node.hpp"

namespace blackstart {

// A client of the API that runs on many servers and works on one: the controller manager or the scheduler.
struct Elected {
    std::string name{};
    Path chosen_program{};
    Identity client{}, serving{};
    uint16_t port = 0;
    Strings given_flags{};
    Flags::List election_flags{};  // apply unless the user has a say in the election
};

// Adds the flags that both have in common.
Unit elected_unit(const Node& node, const Elected& elected, Flags flags);

}  // namespace blackstart
