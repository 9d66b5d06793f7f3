#include "units/clients/containerd/container_stop.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "supervisor/base/signal_names.hpp"

namespace blackstart::containerd {
namespace {

constexpr Duration least_after_signal = 2s;  // as the kubelet gives, however long the hook took

}  // namespace

ContainerStop::ContainerStop(io::Loop& loop, Container container, Duration limit)
    : loop_(loop), container_(std::move(container)), limit_(limit), timer_(loop), exec_(loop) {
    const Duration deadline = std::min(container_.rules.grace, limit - least_after_signal);
    if (container_.rules.pre_stop && deadline > 0ms) {
        std::visit([&](const auto& hook) { run(hook, deadline); }, *container_.rules.pre_stop);
    } else {
        after_hook({});
    }
}

void ContainerStop::run(const ExecHook& hook, Duration deadline) {
    Strings command = container_.exec_prefix;
    command.insert(command.end(), hook.command.begin(), hook.command.end());
    exec_.run(command, "", deadline, [this](const Result<>& outcome) {
        // With no code, the message is what the hook printed, which may be secret.
        after_hook(outcome || outcome.error().code != 0 ? outcome : fail("its command failed"));
    });
}

void ContainerStop::run(const HttpHook& hook, Duration deadline) {
    io::HttpClient::Options options;
    if (hook.tls) {
        const auto unverified = io::TlsContext::client(io::TlsPem{});  // the kubelet does not verify it either
        if (!unverified) return after_hook(Failure(unverified.error()));
        options.tls = *unverified;
    }
    http_.emplace(loop_, hook.endpoint, options)
        .send(hook.request, deadline, [this](const Result<io::HttpResponse>& answer) {
            after_hook(answer ? Result<>() : Failure(answer.error()));
        });
}

void ContainerStop::run(const SleepHook& hook, Duration deadline) {
    timer_.start(std::min(hook.length, deadline), [this] { after_hook({}); });
}

void ContainerStop::after_hook(const Result<>& outcome) {
    if (!outcome) log::warning("{}: preStop: {}", container_.rules.name, outcome.error().message);
    send_signal(container_.process, container_.rules.signal);
    const Duration spent = monotonic_now() - began_;
    const Duration left = std::min(std::max(container_.rules.grace - spent, least_after_signal), limit_ - spent);
    timer_.start(std::max(left, 0ms), [this] { kill(); });
}

void ContainerStop::kill() {
    if (done()) return;
    log::warning("{}: killed, as {} had not ended it after {}", container_.rules.name,
                 signal_name(container_.rules.signal), format_duration(monotonic_now() - began_));
    send_signal(container_.process, SIGKILL);
    killed_ = true;
}

}  // namespace blackstart::containerd
