#include "units/helpers/alone/stand_in.hpp"

#include <unistd.h>

#include <algorithm>

#include "proxy/backend_status.hpp"
#include "supervisor/base/log.hpp"
#include "units/helpers/alone/serving_tls.hpp"

namespace blackstart::alone {
namespace {

constexpr Duration idle_interval = 15s;  // The proxy touches its report when it has news, so this only backs that up.
constexpr Duration outage_interval = 1s, hand_back_interval = 250ms, load_retry = 5s;
constexpr Duration longest_address_wait = 30s, longest_hand_back = 30s;
constexpr Duration longest_ordinary_gap = 30s;  // A small server takes this long to boot, or to restart its apiserver.
// A kubelet that registered before it had its CSINode would call its Node not ready, and the controller-manager would
// take its pods out of their Services.
constexpr Duration registration_delay = 2s;
constexpr size_t held_shown = 8;

std::string date_of(int64_t seconds) {
    return format_time(WallTime(std::chrono::seconds(seconds)));
}

}  // namespace

std::string describe(const AloneStatus& status) {
    const std::chrono::seconds age(status.since - status.state_time);
    std::string text = fmt::format(
        "this node runs alone since {}, on stored state from {} ({})", date_of(status.since),
        date_of(status.state_time),
        age < 0s ? "its clock is behind that" : fmt::format("at most {} old by then", format_duration(age)));
    size_t shown = 0;
    for (const auto& [pod, reason] : status.held) {
        if (shown++ == held_shown) return text + fmt::format("; and {} more pods", status.held.size() - held_shown);
        text += fmt::format("; it holds back {}: {}", pod, reason);
    }
    return text;
}

StandIn::StandIn(kit::Helper& helper, Config config, Store& store, const ServiceRecorder& services)
    : Routine(helper.routines),
      helper_(helper),
      config_(std::move(config)),
      store_(store),
      services_(services),
      started_(clock().now()),
      peers_(helper, config_.kubelet_port,
             [this](const std::set<std::string>& silent) {
                 if (server_) server_->announce_slices(api_->endpoints().set_silent_nodes(silent));
             }),
      reports_(
          helper.loop, helper.paths.run, [this] { wake(); }, io::FolderWatch::Change::touch) {
    // A helper that has been restarted goes on where it was.
    ::unlink(helper.paths.stand_in_socket().c_str());
    if (auto status = read_file(helper.paths.alone_status()).and_then(decode_fact<AloneStatus>)) {
        status_ = std::move(*status);
        lost_at_ = started_ - Duration(config_.after_ms);
    }
}

void StandIn::step() {
    if (!has_published_) {
        const Result<> published = publish_authorities(helper_.paths);
        if (!published) return retry(published.error().message);
        has_published_ = true;
    }
    if (!store_.owner()) {
        stop_running_alone();
        unload();
        return rest();
    }
    const Contact contact = ask_proxy();
    if (contact == Contact::served) return rest(hand_back());
    // A proxy that is stopped has tried no server, so that time does not count.
    if (contact == Contact::unknown && !status_) {
        lost_at_.reset();
        return rest(clock().now() - started_ < 5s ? 50ms : outage_interval);
    }
    rest(wait_for_api());
}

StandIn::Contact StandIn::ask_proxy() const {
    const auto backends = proxy::ask_backend_status(config_.proxy_status, 500ms);
    if (!backends) return Contact::unknown;
    return std::any_of(backends->begin(), backends->end(), [](const auto& each) { return each.passing; })
               ? Contact::served
               : Contact::lost;
}

// Until DHCP has answered, a server that is up cannot be heard.
bool StandIn::has_address() const {
    const Strings own = load_fact<OwnAddresses>(helper_.paths).value_or(OwnAddresses{}).addresses;
    return std::any_of(own.begin(), own.end(), [](const std::string& text) {
        return IpAddress::parse(text)
            .and_then([](const IpAddress& address) { return io::listen_tcp(address, 0); })
            .has_value();
    });
}

Duration StandIn::wait_for_api() {
    const Instant now = clock().now();
    if (!lost_at_) {
        if (now - started_ < longest_address_wait && !has_address()) return 100ms;
        lost_at_ = now;
    }
    const Instant due = std::max(*lost_at_ + Duration(config_.after_ms), next_try_);
    if (now < due) return std::min(due - now, outage_interval);
    if (const Result<> running = run_alone(); !running) {
        stop_running_alone();
        unload();
        tell("stored-state",
             "no apiserver answers, and this node cannot run its pods alone: " + running.error().message);
        next_try_ = now + load_retry;
    }
    return outage_interval;
}

Result<> StandIn::load() {
    StoredPart pods = TRY(store_.load(Part::pods));
    StoredPart services = TRY(store_.load(Part::services));
    state_time_ = store_.state_time(pods, services);
    pods.objects.merge(services.objects);
    const auto on_slices_change = [this](const Strings& keys) {
        server_->announce_slices(keys);
        keep_pod_states();
    };
    api_.emplace(std::move(pods.objects),
                 StoredApi::Options{.node_name = helper_.common.node_name,
                                    .has_rebooted = !store_.confirmed_in_this_boot(),
                                    .kubelet = KubeletFolder(config_.kubelet_root),
                                    .on_slices_change = on_slices_change,
                                    .on_pod_finish = [this](const auto&... words) { keep_finished(words...); }});
    for (const auto& pod :
         read_json_file<LiveEndpoints::PodStates>(pod_states_file()).value_or(LiveEndpoints::PodStates{}))
        api_->endpoints().set_pod(pod.first, pod.second);
    server_.emplace(helper_.loop, helper_.paths, *api_);
    return api_->review();
}

Result<> StandIn::run_alone() {
    // The API has gone again during the hand-back, and the store may have changed meanwhile.
    if (handed_back_at_) unload();
    if (!api_) {
        TRY(load());
        peers_.follow(api_->endpoints().other_nodes());
    }
    api_->set_own_addresses(load_fact<OwnAddresses>(helper_.paths).value_or(OwnAddresses{}).addresses);
    TRY(server_->offer());
    publish_status();
    return {};
}

void StandIn::publish_status() {
    if (!status_) status_ = AloneStatus{.since = wall_now().time_since_epoch() / 1s, .state_time = state_time_};
    status_->held = api_->held();
    (void)write_file(helper_.paths.alone_status(), encode_stored(*status_));
    tell("running-alone", describe(*status_));
}

void StandIn::tell(const char* code, const std::string& message) {
    const bool is_ordinary = lost_at_ && clock().now() - *lost_at_ < longest_ordinary_gap;
    set_findings({{.code = code, .message = message, .is_note = is_ordinary}});
}

void StandIn::stop_running_alone() {
    if (server_) server_->withdraw();
    status_.reset();
    ::unlink(helper_.paths.alone_status().c_str());
    set_findings({});
}

// After a long outage the real slices show this node's pods as not ready, until its kubelet has been heard. So
// kube-proxy and CoreDNS keep the stand-in's for that long.
Duration StandIn::hand_back() {
    const Instant now = clock().now();
    if (status_) log::info("an apiserver answers again, so this node no longer runs alone");
    if (status_ || lost_at_) stop_running_alone();
    lost_at_.reset();
    next_try_ = {};
    if (server_) {
        if (!handed_back_at_) handed_back_at_ = now;
        const kit::Subscription& real = services_.slices();
        const bool caught_up = now - *handed_back_at_ >= longest_hand_back ||
                               (real.current() && api_->endpoints().are_confirmed_by(real.objects()));
        server_->release(caught_up, now - *handed_back_at_ >= registration_delay);
        if (server_->has_open_requests()) return hand_back_interval;
    }
    unload();
    ::unlink(pod_states_file().c_str());
    return idle_interval;
}

void StandIn::unload() {
    if (api_) peers_.follow({});
    server_.reset();
    api_.reset();
    handed_back_at_.reset();
}

// The kubelet tells of a pod only every ten seconds, which a restarted helper should not wait for.
void StandIn::keep_pod_states() {
    (void)make_folders(pod_states_file().parent_path(), 0700);
    (void)write_file(pod_states_file(), to_text(api_->endpoints().pods()), 0600);
}

// This keeps a finished Job from running again after the next reboot.
void StandIn::keep_finished(const std::string& uid, const Json& status) {
    if (const Result<> saved = store_.note_finish(uid, to_text(status)); !saved)
        log::warning("cannot note that a pod has finished: {}", saved.error().message);
}

}  // namespace blackstart::alone
