#pragma once

#include "units/facts/identities.hpp"
#include "units/facts/lease_rules.hpp"

namespace blackstart::lease {

// The plan passes this to `blackstart lease`.
struct Job {
    Candidate candidate{};
    std::string data_dir{};
    Identity identity = Identity::controller_manager;
    uint16_t proxy_port = 0;
    std::string listener{};  // where the program listens while it lives, as host:port
};
JSON_FIELDS(Job, candidate, data_dir, identity, proxy_port, listener)

}  // namespace blackstart::lease
