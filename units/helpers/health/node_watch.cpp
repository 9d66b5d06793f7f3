#include "units/helpers/health/node_watch.hpp"

namespace blackstart::health {
namespace {

constexpr Duration node_look_interval = 3s;

}  // namespace

NodeWatch::NodeWatch(kit::Helper& helper, const packaged::Reporter& own_node, Options options)
    : Routine(helper.routines, {.first_problem = ""}),
      helper_(helper),
      own_node_(own_node),
      options_(std::move(options)),
      logs_(options_.kubelet_logs.begin(), options_.kubelet_logs.end()),
      worker_(helper.loop) {}

void NodeWatch::step() {
    for (LogFollower& log : logs_) {
        for (const LogLine& line : log.take()) {
            node_.hear(line, clock().now());
            pods_.hear(line, clock().now(), wall_now());
        }
    }
    if (pods_.empty()) return publish();
    // A runtime that does not answer runs no new container either.
    const auto ask = [this] {
        const auto is_troubled = [this](const std::string& uid) { return pods_.has(uid); };
        running_ = cri::list_pods(options_.runtime_socket, is_troubled).value_or(cri::Pods{});
    };
    const auto review = [this] {
        const auto is_kept = [this](const std::string& uid) {
            return path_exists(options_.kubelet_root / "pods" / uid);
        };
        pods_.review(std::exchange(running_, {}), is_kept, clock().now(), wall_now());
        publish();
    };
    if (!worker_.run(ask, review)) review();
}

void NodeWatch::publish() {
    Findings findings = node_.findings(own_node_.is_current() ? own_node_.pressures() : Strings{}, clock().now());
    for (Finding& finding : pods_.findings(clock().now())) findings.push_back(std::move(finding));
    set_findings(std::move(findings));
    if (const ListedTroubles listed = pods_.listed(); listed_ != listed) {
        if (write_file(helper_.paths.pod_troubles(), to_text(listed), 0600)) listed_ = listed;
    }
    rest(node_look_interval);
}

}  // namespace blackstart::health
