#pragma once

#include <functional>

#include "supervisor/base/finding.hpp"
#include "supervisor/base/json.hpp"
#include "supervisor/base/text.hpp"
#include "units/clients/cri/pods.hpp"
#include "units/helpers/health/kubelet_log.hpp"

namespace blackstart::health {

// It is kept by UID in the run folder, for `blackstart pods`.
struct ListedTrouble {
    std::string pod{};  // NAMESPACE/NAME, or NAME where the kubelet has not said more
    std::string detail{};

    bool operator==(const ListedTrouble&) const = default;
};
JSON_FIELDS(ListedTrouble, pod, detail)
using ListedTroubles = std::map<std::string, ListedTrouble>;

// The pods that cannot start or keep crashing. The kubelet says when one fails, but not when it has stopped failing, so
// that is asked of the runtime.
class PodTroubles {
public:
    void hear(const LogLine& line, Instant now, WallTime time);

    bool empty() const { return troubles_.empty(); }
    bool has(const std::string& uid) const { return troubles_.contains(uid); }
    // Forgets those that run, or that the kubelet no longer has.
    void review(const cri::Pods& running, const std::function<bool(const std::string& uid)>& is_kept, Instant now,
                WallTime time);

    ListedTroubles listed() const;
    Findings findings(Instant now) const;  // of those that have lasted, one for each cause

    struct Cause {
        const char *code, *predicate, *advice;
    };

private:
    struct Trouble {
        std::string pod{}, container{}, detail{};
        const Cause* cause = nullptr;
        Instant first{}, last{};
        WallTime last_time{};
    };

    static bool is_over(const Trouble& trouble, const cri::Pod& pod, Instant now, WallTime time);

    std::map<std::string, Trouble> troubles_;  // by UID
};

}  // namespace blackstart::health
