#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "supervisor/base/fd.hpp"
#include "units/helpers/kit/routine.hpp"

namespace blackstart::kit {

// Runs jobs that block, one after another, so that the loop goes on answering the supervisor. Its thread starts with
// the first job. Jobs that must not wait for each other need a worker each.
class Worker {
public:
    explicit Worker(io::Loop& loop) : loop_(loop) {}

    // `job` runs on the worker's thread, and then `done` on the loop. Where this fails, neither runs.
    Result<> run(std::function<void()> job, std::function<void()> done);

    // A job calls this to have the loop do something before the job ends.
    void post(std::function<void()> callback);

private:
    void serve(const std::stop_token& stop);
    void deliver();

    io::Loop& loop_;
    std::mutex mutex_;
    std::condition_variable_any has_jobs_;
    std::deque<std::function<void()>> jobs_, posted_;
    Fd bell_;
    std::optional<io::FdWatch> bell_watch_;
    std::jthread thread_;  // It comes last, as it uses the rest.
};

// A routine whose steps run on a worker.
class BlockingRoutine : public Routine {
public:
    // It returns how long to rest.
    using Work = std::function<Duration()>;

    BlockingRoutine(RoutineGroup& group, Worker& worker, Work work, const RoutineOptions& options = {})
        : Routine(group, options), worker_(worker), work_(std::move(work)) {}

    // The work calls this. What it says stands until it calls again.
    void report(std::string problem, Findings findings = {});

    // It is zero between steps.
    Duration busy_for() const { return began_ ? clock().now() - *began_ : 0ms; }

private:
    void step() override;

    Worker& worker_;
    Work work_;
    Duration pause_{};
    std::optional<Instant> began_;
};

}  // namespace blackstart::kit
