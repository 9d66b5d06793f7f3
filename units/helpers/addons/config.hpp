#pragma once

#include <string>

#include "supervisor/base/finding.hpp"
#include "supervisor/base/json.hpp"
#include "supervisor/base/text.hpp"

namespace blackstart::addons {

struct Config {
    Strings kubectl{};        // the program, and the flags that lead it to the API
    Strings dns_addresses{};  // to reserve; empty where there are none
    Strings disable{};        // manifests
    Findings notes{};

    bool enforces_policy = false, balances = false, provisions = false, makes_runtime_classes = false;
    Strings helm{};  // as `kubectl`; empty where charts are not installed
    bool serves_metrics = false;
    std::string metrics_address{};
    bool has_traefik = false, runs_traefik = false;  // in the cluster, and on this server
    Strings traefik_addresses{};
    std::string apiserver{};  // this server's own, as host:port
};
JSON_FIELDS(Config, kubectl, dns_addresses, disable, notes, enforces_policy, balances, provisions,
            makes_runtime_classes, helm, serves_metrics, metrics_address, has_traefik, runs_traefik, traefik_addresses,
            apiserver)

}  // namespace blackstart::addons
