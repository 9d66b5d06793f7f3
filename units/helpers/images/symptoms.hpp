#pragma once

#include <sys/types.h>

#include <set>
#include <string>

#include "supervisor/base/text.hpp"
#include "units/clients/containerd/instance.hpp"

namespace blackstart::images {

// Signs that pods may not start. They prove nothing, but say when and where to look for damage.
struct Symptoms {
    bool stirred = false;         // containerd did anything at all
    bool was_called = false;      // it was asked to start a pod or pull; on a torn database that may hang silently
    bool create_failed = false;   // it could not make a container; its log does not say from which image
    Strings failed_containers{};  // each ended with an error soon after its start
};

class SymptomWatch {
public:
    // What has happened until now is left out: a fault that lasts shows again.
    SymptomWatch(containerd::Instance instance, Path log);

    // Returns the symptoms since the last call. While containerd is idle, it only looks at two files' times.
    Symptoms take();

private:
    Strings newly_failed();

    containerd::Instance instance_;
    Path log_;
    off_t log_read_to_;
    std::string database_stamp_;
    std::set<std::string> ended_;
};

}  // namespace blackstart::images
