#pragma once

#include <functional>
#include <memory>

#include "supervisor/engine/events.hpp"
#include "supervisor/engine/unit.hpp"

namespace blackstart::simulation {

class Machine;

// Something on a machine whose timers end with it, or with the power.
class Task {
public:
    explicit Task(Machine& machine) : machine_(machine) {}
    virtual ~Task() = default;
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;

    void after(Duration delay, std::function<void()> event);

protected:
    // One call of ring(), at the earliest of the times asked for since the last.
    void set_alarm(Instant when);
    virtual void ring() {}

    Machine& machine_;

private:
    std::shared_ptr<bool> alive_ = std::make_shared<bool>();
    Instant alarm_ = Instant::max();
};

// What a unit's command does. As it is, it stands for a program that needs only its own files.
class Process : public Task {
public:
    Process(Machine& machine, const Unit& unit);

    Result<> health() { return started_ ? check() : Failure({"refused", ECONNREFUSED}); }
    uint16_t port() const { return started_ ? port_ : 0; }
    virtual void take_live_files(const Unit&) {}
    virtual bool serves() const { return true; }  // a proxy: its client is connected

    const int pid;

protected:
    virtual Result<> start() { return {}; }  // a moment after the launch; a failure ends the process
    virtual Result<> check() { return {}; }
    void exit(const std::string& why);

    uint16_t port_ = 0;

private:
    Result<> read_credentials();

    std::string name_;
    Strings credentials_;
    bool started_ = false;
};

std::unique_ptr<Process> spawn(Machine& machine, const Unit& unit);

// The value of --NAME=VALUE on a unit's command line.
std::string flag_of(const Unit& unit, std::string_view name);

}  // namespace blackstart::simulation
