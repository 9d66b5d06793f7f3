#pragma once

#include "units/helpers/kit/helper.hpp"

// k3s calls these its packaged components. Ours never take an object that another provider has.
namespace blackstart::packaged {

constexpr const char* our_label_selector = "app.kubernetes.io/managed-by=blackstart";

// The start of an object of ours.
Json our_object(const char* version, const char* kind, const std::string& name, const std::string& space = {});

// Says whether we made it, and nobody has since applied one of their own over it. `field` points into managedFields, at
// the field that such a one would set.
bool is_ours(const Json& object, const std::string& field);

// Returns those who have set that field of managedFields.
Strings managers_of(const Json& object, const std::string& field);

// Spares an object that has changed since this version, as it may no longer be ours.
io::HttpRequest remove_version(const std::string& path, const std::string& version);

// A routine whose step works out some writes from its mirrors. Every server runs it, with no leader, so a write that
// another has made first is no failure.
class Controller : public kit::Routine {
protected:
    Controller(kit::Helper& helper, const char* warning_code)
        : Routine(helper.routines, {.first_problem = ""}), helper_(helper), warning_code_(warning_code) {}

    // Each of these ends the step. What is wrong is a warning, as the node works without it.
    void write(std::vector<io::HttpRequest> requests, const Strings& warnings = {}, Duration delay = 1h);
    void wait_for_api() { rest(); }

    kit::Helper& helper_;

private:
    const char* warning_code_;
    Backoff write_backoff_{250ms, 30s, 0};
};

}  // namespace blackstart::packaged
