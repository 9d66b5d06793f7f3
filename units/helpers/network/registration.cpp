#include "units/helpers/network/registration.hpp"

#include <unistd.h>

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "supervisor/control/call.hpp"
#include "units/facts/facts.hpp"
#include "units/helpers/network/cordon.hpp"

namespace blackstart::network {
namespace {

constexpr Duration longest_registration_wait = 10min, store_retry = 5s;

}  // namespace

Registration::Registration(kit::Helper& helper, Options options)
    : Routine(helper.routines),
      helper_(helper),
      options_(std::move(options)),
      wait_(options_.grace),
      cordoned_(load_fact<Cordon>(helper.paths).value_or(Cordon{}).node),
      collection_{.path = "/api/v1/nodes",
                  .summary = [this](const Json& node) { return note_cordon(node); },
                  .longest_pause = 5s,
                  .field_selector = "metadata.name=" + helper.common.node_name},
      own_node_(helper.api, collection_, *this) {
    if (options_.supervisor) return;
    options_.supervisor = [run_dir = helper.paths.run](const control::Request& request) {
        return control::call(run_dir, request, 1s);
    };
}

// This sees every version of the Node, where a step would miss a cordon that comes together with the deletion.
Json Registration::note_cordon(const Json& node) {
    cordoned_ = cordoned_copy(node);
    stored_ = store_cordon();
    if (!stored_ || !problems().empty()) wake();
    return {};
}

Result<> Registration::store_cordon() const {
    if (!cordoned_.is_null()) return store_fact(helper_.paths, Cordon{cordoned_});
    const Path file = fact_path<Cordon>(helper_.paths);
    if (path_exists(file) && ::unlink(file.c_str()) != 0) return fail_errno("remove {}", file);
    return {};
}

void Registration::step() {
    if (!stored_) stored_ = store_cordon();
    const Instant now = clock().now();
    if (!own_node_.current() || !own_node_.objects().empty()) {
        missing_since_.reset();
    } else if (!missing_since_) {
        missing_since_ = now;
        if (now - last_restart_ > 2 * longest_registration_wait) wait_ = options_.grace;
    } else if (now >= *missing_since_ + wait_) {
        missing_since_ = now;
        mend_missing_node();
    }
    const Duration delay = missing_since_ ? *missing_since_ + wait_ - now : 1h;
    if (stored_) return rest(delay);
    rest(std::min(delay, store_retry), "cannot store whether this node is cordoned: " + stored_.error().message);
}

void Registration::mend_missing_node() {
    if (!should_register()) return;
    // A damaged file still says that the Node was cordoned.
    if (cordoned_.is_null() && path_exists(fact_path<Cordon>(helper_.paths))) {
        cordoned_ =
            cordoned_copy({{"metadata", {{"name", helper_.common.node_name}}}, {"spec", {{"unschedulable", true}}}});
    }
    cordoned_.is_null() ? restart_kubelet() : register_cordoned();
}

bool Registration::should_register() const {
    const auto enrolment = load_fact<Enrolment>(helper_.paths);
    if (!enrolment || enrolment->removed) return false;
    // This leaves out a kubelet that was stopped by hand, and one that is still trying.
    const auto has_had_its_time = [&](const UnitStatus& unit) {
        return unit.name == "kubelet" && unit.state == State::running && unit.uptime >= options_.grace;
    };
    const auto status = options_.supervisor({.verb = "status"});
    return status && std::any_of(status->units.begin(), status->units.end(), has_had_its_time);
}

void Registration::register_cordoned() {
    if (registrar_ && !registrar_->idle()) return;
    const auto on_answer = [this](const Result<Json>& created) {
        if (created) return restart_kubelet();  // the kubelet makes the rest, such as the CSINode
        log::warning("cannot register the cordoned Node {}: {}", helper_.common.node_name, created.error().message);
    };
    const Result<kube::Api> api = options_.as_kubelet();
    if (!api) return on_answer(Failure(api.error()));
    log::repair("Node {} was deleted while cordoned; registering it cordoned", helper_.common.node_name);
    registrar_.emplace(helper_.loop, *api).send(kube::create("/api/v1/nodes", cordoned_), on_answer);
}

void Registration::restart_kubelet() {
    log::repair("Node {} was deleted; restarting the kubelet", helper_.common.node_name);
    if (!options_.supervisor({.verb = "restart", .units = {"kubelet"}})) return;
    last_restart_ = clock().now();
    wait_ = std::min(2 * wait_, longest_registration_wait);
}

}  // namespace blackstart::network
