#include "units/network/registration.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "supervisor/control/call.hpp"
#include "units/facts/facts.hpp"

namespace blackstart::network {
namespace {

constexpr Duration longest_registration_wait = 10min;

}  // namespace

Registration::Registration(io::Loop& loop, const kube::Api& api, Options options)
    : options_(std::move(options)),
      wait_(options_.grace),
      timer_(loop),
      own_node_(loop, api,
                {.path = "/api/v1/nodes",
                 .summary = [](const Json&) { return Json(); },
                 .longest_pause = 5s,
                 .field_selector = "metadata.name=" + options_.node_name},
                [this] { on_change(); }) {
    if (options_.supervisor) return;
    options_.supervisor = [run_dir = options_.paths.run](const control::Request& request) {
        return control::call(run_dir, request, 1s);
    };
}

void Registration::on_change() {
    if (!own_node_.current() || !own_node_.objects().empty()) return timer_.stop();
    if (monotonic_now() - last_restart_ > 2 * longest_registration_wait) wait_ = options_.grace;
    if (!timer_.pending()) timer_.start(wait_, [this] { on_still_missing(); });
}

void Registration::on_still_missing() {
    if (restart_kubelet()) {
        last_restart_ = monotonic_now();
        wait_ = std::min(2 * wait_, longest_registration_wait);
    }
    timer_.start(wait_, [this] { on_still_missing(); });
}

bool Registration::restart_kubelet() const {
    const auto enrolment = load_fact<Enrolment>(options_.paths);
    if (!enrolment || enrolment->removed) return false;
    // Not one that was stopped by hand, nor one that is still trying.
    const auto has_had_its_time = [&](const UnitStatus& unit) {
        return unit.name == "kubelet" && unit.state == State::running && unit.uptime >= options_.grace;
    };
    const auto status = options_.supervisor({.verb = "status"});
    if (!status || std::none_of(status->units.begin(), status->units.end(), has_had_its_time)) return false;
    log::warning("the API has no Node {}; restarting the kubelet, which registers it", options_.node_name);
    return options_.supervisor({.verb = "restart", .units = {"kubelet"}}).has_value();
}

}  // namespace blackstart::network
