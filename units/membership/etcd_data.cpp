#include "units/membership/etcd_data.hpp"

namespace blackstart::membership {

bool has_etcd_data(const Member& member) {
    return member.world.exists(member.paths.etcd_data() / "member/wal");
}

Result<Path> set_etcd_data_aside(Member& member, std::string_view occasion) {
    World& world = member.world;
    const Path folder = member.paths.etcd_data();
    auto stamp = world.calendar_time().time_since_epoch().count();
    const auto sibling = [&] { return Path(fmt::format("{}-old-{}", folder, stamp)); };
    const auto within = [&] { return folder / fmt::format("old-{}", stamp); };
    while (world.exists(sibling() / "member") || world.exists(within())) ++stamp;

    const auto move_to = [&](const Path& place) -> Result<Path> {
        const std::string note = fmt::format("For {}, etcd's data was moved to {}. Nothing uses it.\n", occasion, place);
        TRY(world.write(sibling() / "README", note, 0600));
        TRY(world.move(folder / "member", place));
        return place;
    };
    auto moved = move_to(sibling() / "member");
    // etcd often has a disk of its own.
    return !moved && moved.error().code == EXDEV ? move_to(within()) : moved;
}

}  // namespace blackstart::membership
