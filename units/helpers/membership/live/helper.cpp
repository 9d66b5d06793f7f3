#include "units/helpers/membership/live/helper.hpp"

#include "units/helpers/membership/join/node_membership.hpp"
#include "units/helpers/membership/live/data_disk.hpp"
#include "units/helpers/membership/live/join_listener.hpp"
#include "units/helpers/membership/live/live_world.hpp"
#include "units/helpers/membership/live/program_watch.hpp"
#include "units/helpers/membership/live/site_watch.hpp"
#include "units/helpers/membership/tunnel/tunnel_offers.hpp"

namespace blackstart {
namespace {

constexpr Duration program_watch_interval = 15s;
constexpr const char* disk_replaced = "another disk has been mounted at the data folder";

// Membership mends its files from memory, and would do so to those of a disk that is mounted late.
class WorldOfOneDisk : public membership::LiveWorld {
public:
    WorldOfOneDisk(io::Loop& loop, const Paths& paths) : LiveWorld(loop, paths), disk_(paths.data) {}

    Result<> write(const Path& path, std::string_view content, mode_t mode) override {
        return disk_.was_replaced() ? fail(disk_replaced) : LiveWorld::write(path, content, mode);
    }
    Result<> move(const Path& from, const Path& to) override {
        return disk_.was_replaced() ? fail(disk_replaced) : LiveWorld::move(from, to);
    }

private:
    membership::DiskWatch disk_;
};

class DiscoveryListener : public membership::Routine {
public:
    DiscoveryListener(membership::LocalNode& local, membership::DiscoverySocket& socket)
        : Routine(local), socket_(socket) {}

private:
    void step() override {
        const Result<> opened = socket_.open();
        set_warning("discovery-port",
                    opened ? "" : "nodes could not find this server at a new address: " + opened.error().message);
        rest(opened ? 1h : 10s);
    }

    membership::DiscoverySocket& socket_;
};

}  // namespace

Result<> run_membership(kit::Helper& helper) {
    WorldOfOneDisk world(helper.loop, {.data = helper.paths.data});
    membership::NodeMembership node(world, TRY(helper.config<MembershipConfig>()));
    const MembershipConfig& config = node.local.config;
    std::optional<membership::Egress> egress;
    if (config.serves_egress) egress.emplace(helper.loop, node.local);
    std::optional<membership::JoinListener> listener;
    if (node.server) listener.emplace(helper.loop, node.local, node.server->service, egress ? &*egress : nullptr);
    membership::TunnelOffers offers(helper.loop, node.local);
    world.discovery.hear = [&](std::string_view bytes) { return node.discovery.hear(bytes); };
    std::optional<DiscoveryListener> discovery;
    if (node.server && config.discovers) discovery.emplace(node.local, world.discovery);
    membership::SelfReporter self(node.local);
    std::optional<membership::SiteWatch> site;
    if (node.server) site.emplace(node.local, node.server->service, self);
    ProgramWatch programs(helper, helper.paths.generated(watched_programs_file), program_watch_interval,
                          [&](const auto& versions) { self.versions = versions; });
    node.local.routines.on_progress = [&] { helper.report_soon(); };
    helper.more_findings = [&] {
        Findings findings = node.local.routines.findings();
        if (node.local.registry)
            findings.push_back(note("keys-exposed", membership::exposure_advice(*node.local.registry)));
        return findings;
    };
    return helper.run([&](const Strings&) { return node.local.problem(); });
}

}  // namespace blackstart
