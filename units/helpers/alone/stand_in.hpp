#pragma once

#include "supervisor/io/folder_watch.hpp"
#include "units/facts/alone.hpp"
#include "units/helpers/alone/api_server.hpp"
#include "units/helpers/alone/config.hpp"
#include "units/helpers/alone/peer_watch.hpp"
#include "units/helpers/alone/service_recorder.hpp"

namespace blackstart::alone {

// The words of `status` for a node that runs alone.
std::string describe(const AloneStatus& status);

// Decides when the node runs alone, and hands back to the real API.
class StandIn : public kit::Routine {
public:
    StandIn(kit::Helper& helper, Config config, Store& store, const ServiceRecorder& services);

private:
    enum class Contact { served, lost, unknown };

    void step() override;
    Contact ask_proxy() const;
    bool has_address() const;
    Duration wait_for_api();
    void tell(const char* code, const std::string& message);
    Result<> load();
    Result<> run_alone();
    void publish_status();
    void stop_running_alone();
    Duration hand_back();
    void unload();
    void keep_pod_states();
    void keep_finished(const std::string& uid, const Json& status);
    Path pod_states_file() const { return helper_.paths.spare_stored_state() / "pod-states.json"; }

    kit::Helper& helper_;
    Config config_;
    Store& store_;
    const ServiceRecorder& services_;
    const Instant started_;
    bool has_published_ = false;
    std::optional<Instant> lost_at_, handed_back_at_;
    Instant next_try_{};
    std::optional<AloneStatus> status_;  // while the node runs alone
    int64_t state_time_ = 0;
    std::optional<StoredApi> api_;
    std::optional<ApiServer> server_;
    PeerWatch peers_;
    io::FolderWatch reports_;
};

}  // namespace blackstart::alone
