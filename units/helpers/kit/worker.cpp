#include "units/helpers/kit/worker.hpp"

#include <sys/eventfd.h>

namespace blackstart::kit {

Result<> Worker::run(std::function<void()> job, std::function<void()> done) {
    if (!bell_) {
        bell_.reset(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
        if (!bell_) return fail_errno("eventfd");
        bell_watch_.emplace(loop_, bell_.get(), [this](int) { deliver(); }).want(io::FdWatch::readable);
        thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
    }
    const std::lock_guard lock(mutex_);
    jobs_.emplace_back([this, job = std::move(job), done = std::move(done)] {
        job();
        post(done);
    });
    has_jobs_.notify_one();
    return {};
}

void Worker::post(std::function<void()> callback) {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(callback));
    ::eventfd_write(bell_.get(), 1);
}

void Worker::serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_jobs_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
        const auto job = std::move(jobs_.front());
        jobs_.pop_front();
        lock.unlock();
        job();
        lock.lock();
    }
}

void Worker::deliver() {
    std::unique_lock lock(mutex_);
    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    const auto callbacks = std::exchange(posted_, {});
    lock.unlock();
    for (const auto& callback : callbacks) callback();
}

void BlockingRoutine::report(std::string problem, Findings findings) {
    worker_.post([this, problem = std::move(problem), findings = std::move(findings)] {
        set_problem(problem);
        set_findings(findings);
    });
}

void BlockingRoutine::step() {
    const auto done = [this] {
        began_.reset();
        rest(pause_, problems());
    };
    const Result<> begun = worker_.run([this] { pause_ = work_(); }, done);
    if (!begun) return retry(begun.error().message);
    began_ = clock().now();
}

}  // namespace blackstart::kit
